#include "profile/history.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "base/idmap.h"
#include "base/log.h"
#include "base/macros.h"

#define MAX_TIERS 8
#define MAX_NAME_BYTES (8 * MIB)

struct tier_count {
	uint32_t name;
	uint64_t samples;
};

struct function_history {
	uint64_t samples;
	struct tier_count tiers[MAX_TIERS]; /* the most samples first */
};

struct jit_history {
	struct idmap by_name;
	struct arena functions;
	struct intern compiled;
	ARRAY(uint64_t) compilations; /* for each of `compiled` */
	bool warned_full;
};

struct jit_history *history_create(void)
{
	return alloc_one(struct jit_history);
}

void history_destroy(struct jit_history *history)
{
	if (!history)
		return;
	arena_deinit(&history->functions);
	idmap_deinit(&history->by_name);
	intern_deinit(&history->compiled);
	array_free(&history->compilations);
	free(history);
}

void history_add_sample(struct jit_history *history, uint32_t name, uint32_t tier, uint64_t weight)
{
	struct function_history *function = idmap_get(&history->by_name, name);

	if (!function) {
		function = arena_copy(&history->functions, &(struct function_history){ 0 },
				      sizeof(*function));
		idmap_set(&history->by_name, name, function);
	}

	struct tier_count *tiers = function->tiers;
	size_t i = 0;

	function->samples += weight;
	while (i < MAX_TIERS && tiers[i].samples && tiers[i].name != tier)
		i++;
	if (i == MAX_TIERS)
		return;

	struct tier_count counted = { .name = tier, .samples = tiers[i].samples + weight };

	for (; i > 0 && tiers[i - 1].samples < counted.samples; i--)
		tiers[i] = tiers[i - 1];
	tiers[i] = counted;
}

void history_add_compilation(struct jit_history *history, const struct intern *names,
			     const struct function_identity *function)
{
	size_t size;
	AUTO_FREE char *key = function_to_key(function, &size);

	/* A function that is already in the profile is worth its room. */
	if (history->compiled.arena.bytes > MAX_NAME_BYTES &&
	    intern_find(&history->compiled, key, size) == INTERN_NONE &&
	    intern_find(names, key, size) == INTERN_NONE) {
		log_once(
			&history->warned_full,
			"very many functions were compiled; from here on, compilations are counted "
			"only once a function has been sampled");
		return;
	}

	uint32_t id = intern_add(&history->compiled, key, size);

	*array_at(&history->compilations, id) += 1;
}

struct history_summary history_summarise(const struct jit_history *history,
					 const struct intern *names, uint32_t name)
{
	struct history_summary summary = { 0 };

	if (!history)
		return summary;

	const struct function_history *function = idmap_get(&history->by_name, name);
	uint32_t id =
		intern_find(&history->compiled, intern_data(names, name), intern_size(names, name));
	size_t length = 0, size = sizeof(summary.tiers);

	summary.compilations = id == INTERN_NONE ? 0 : history->compilations.items[id];
	for (size_t i = 0; function && i < MAX_TIERS && function->tiers[i].samples && length < size;
	     i++)
		length += (size_t)snprintf(
			summary.tiers + length, size - length, "%s%s %.0f%%", i ? ", " : "",
			(const char *)intern_data(names, function->tiers[i].name),
			percent(function->tiers[i].samples, function->samples));
	return summary;
}
