#include "annotate/annotator.h"

#include "annotate/version_copy.h"
#include "base/cleanup.h"
#include "base/log.h"
#include "profile/shown_names.h"

#define MAX_BYTES (24 * MIB)
#define CHOSEN_FUNCTIONS 10
#define KEPT_FUNCTIONS 100

/* Where one frame of a sample is. */
struct code_hit {
	struct code_version key;
	uint32_t offset;
	uint32_t callee;
};

void annotator_deinit(struct annotator *annotator)
{
	wait_table_deinit(&annotator->waits);
	array_free(&annotator->hits);
	intern_deinit(&annotator->keys);
	sources_deinit(&annotator->sources);
}

static bool is_asked_for(const struct annotator *annotator, const char *name)
{
	return annotator->symbol && !regexec(annotator->symbol, name, 0, NULL, 0);
}

static struct version *create_version(struct annotator *annotator,
				      const struct active_function *function)
{
	struct version_copier copier = { .profile = annotator->profile,
					 .naming = annotator->naming,
					 .sources = &annotator->sources };
	struct version *version = version_copy(&copier, function);

	version->is_chosen =
		is_asked_for(annotator, profile_name(annotator->profile, version->function));
	return version;
}

static size_t footprint(const struct version *version)
{
	return 2 * sizeof(*version) + (version->bytes ? version->size : 0) +
	       version->lines.capacity * sizeof(struct version_line) +
	       version->targets.capacity * sizeof(struct version_target);
}

static int compare_worth(const void *left, const void *right, void *all)
{
	const struct version *a = ((struct version **)all)[*(const uint32_t *)left];
	const struct version *b = ((struct version **)all)[*(const uint32_t *)right];

	return a->is_chosen != b->is_chosen ? b->is_chosen - a->is_chosen
					    : COMPARE(b->self, a->self);
}

static void drop_coldest(struct annotator *annotator)
{
	struct versions *versions = annotator->profile->versions, old = *versions;
	CLEANUP(intern_deinit) struct intern old_keys = annotator->keys;
	AUTO_FREE uint32_t *order = alloc_zeroed(old.all.count, sizeof(*order));

	log_once(&annotator->warned_full,
		 "too much code was sampled to annotate it all; dropping the "
		 "coldest, whose counts by instruction start again");
	for (uint32_t id = 0; id < old.all.count; id++)
		order[id] = id;
	qsort_r(order, old.all.count, sizeof(*order), compare_worth, old.all.items);
	*versions = (struct versions){ 0 };
	annotator->keys = (struct intern){ 0 };
	annotator->bytes = 0;
	for (size_t i = 0; i < old.all.count; i++) {
		struct version *version = old.all.items[order[i]];

		if (annotator->bytes + footprint(version) > MAX_BYTES / 2) {
			version_destroy(version);
			continue;
		}
		annotator->bytes += footprint(version);
		intern_add(&annotator->keys, intern_data(&old_keys, order[i]),
			   sizeof(struct code_version));
		*array_add(&versions->all) = version;
	}
	array_free(&old.all);
}

/* Returns NULL if the function is not in code that a log or a VM reader is sure of. */
static struct version *find_version(struct annotator *annotator,
				    const struct active_function *function, struct code_hit *hit)
{
	struct versions *versions = annotator->profile->versions;

	if (!function->code && !function->physical->where.is_in_jit_code)
		return NULL;

	struct code_location location = active_function_location(function);

	if (function->code) {
		hit->key = (struct code_version){ .process = location.process->serial,
						  .offset = function->code->id };
		hit->offset = function->offset;
	} else if (location.code) {
		hit->key = code_location_version(&location);
		hit->offset = (uint32_t)(location.address - location.code->address);
	} else {
		return NULL;
	}
	if (annotator->bytes > MAX_BYTES)
		drop_coldest(annotator);

	uint32_t id = intern_add(&annotator->keys, &hit->key, sizeof(hit->key));

	if (id == versions->all.count) {
		*array_add(&versions->all) = create_version(annotator, function);
		annotator->bytes += footprint(versions->all.items[id]);
	}
	return versions->all.items[id];
}

/* A version that has been dropped since is left out. */
static void count_repeat(struct annotator *annotator, const struct resolved_sample *sample)
{
	const struct wait_note *note = wait_table_find(&annotator->waits, sample);

	for (size_t i = 0; note && i < note->size / sizeof(struct code_hit); i++) {
		const struct code_hit *hit = (const struct code_hit *)note->bytes + i;
		uint32_t id = intern_find(&annotator->keys, &hit->key, sizeof(hit->key));

		if (id != INTERN_NONE)
			version_count(annotator->profile->versions->all.items[id], hit->offset,
				      hit->callee, sample->weight);
	}
}

static void count_sample(struct sample_sink *sink, const struct resolved_sample *sample)
{
	struct annotator *annotator = CONTAINER_OF(sink, struct annotator, sink);
	struct code_hit hit = { .callee = CALLEE_NONE };
	bool is_inlined_asked_for = false;

	if (sample->is_repeat) {
		count_repeat(annotator, sample);
		return;
	}
	annotator->hits.count = 0;
	for (size_t i = 0; i < sample->function_count; i++) {
		const struct active_function *function = &sample->functions[i];
		uint32_t name = call_function(annotator->profile, function->call);

		/* A frame's code belongs to one function, not to those inlined there. */
		if (!function->owns_code) {
			is_inlined_asked_for |=
				name &&
				is_asked_for(annotator, profile_name(annotator->profile, name));
			continue;
		}

		struct version *version = find_version(annotator, function, &hit);

		if (version) {
			version_count(version, hit.offset, hit.callee, sample->weight);
			version->is_chosen |= is_inlined_asked_for;
			*array_add(&annotator->hits) = hit;
		}
		is_inlined_asked_for = false;
		hit.callee = name;
	}
	if (resolved_sample_may_repeat(sample))
		wait_table_note(&annotator->waits, sample, annotator->hits.items,
				annotator->hits.count * sizeof(hit));
}

static void on_release(struct tracker_observer *observer, struct process *process)
{
	struct annotator *annotator = CONTAINER_OF(observer, struct annotator, observer);

	sources_release(&annotator->sources, annotator->profile, process);
}

void annotator_init(struct annotator *annotator, struct profile *profile, struct naming *naming,
		    const regex_t *symbol)
{
	*annotator = (struct annotator){
		.sink.add = count_sample,
		.observer.on_release = on_release,
		.profile = profile,
		.naming = naming,
		.symbol = symbol,
	};
	profile->versions = alloc_one(struct versions);
}

void annotator_finish(struct annotator *annotator)
{
	struct versions *versions = annotator->profile->versions;
	struct shown_names names;
	size_t kept = 0;

	shown_names_init(&names, annotator->profile);
	versions_rank(versions, annotator->profile->samples);
	for (EACH_VALUE(version, &versions->all)) {
		version->is_chosen |=
			is_asked_for(annotator, shown_name(&names, version->function));
		/* Beyond the first, a function that only calls others has little to show. */
		version->is_chosen |= !annotator->symbol && version->rank < CHOSEN_FUNCTIONS &&
				      (version->is_hot || !version->rank);
		if (version->is_chosen || version->rank < KEPT_FUNCTIONS)
			versions->all.items[kept++] = version;
		else
			version_destroy(version);
	}
	versions->all.count = kept;
	shown_names_deinit(&names);
	sources_fill(&annotator->sources, annotator->profile);
}
