#include "symbolize/site.h"

#include "base/cleanup.h"
#include "cfi/bare.h"

#define MAX_SITES (128 * 1024)
#define MAX_RULE_BYTES (8 * MIB)
/* Code that nobody has described can change without notice, so it is remembered only briefly. */
#define UNDESCRIBED_LIFE (50 * MILLISECOND)

enum fact {
	FACT_FRAMES = 1 << 0,
	FACT_JIT_RULE = 1 << 1,
	FACT_FILE_RULE = 1 << 2,
	FACT_INFERRED_RULE = 1 << 3,
	FACT_FOLLOWS_CALL = 1 << 4,
	FACT_NAME = 1 << 5,
};

struct site_facts {
	const struct cfi_rule *jit_rule;
	const struct cfi_rule *file_rule;
	const struct cfi_rule *inferred_rule;
	const uint32_t *frames;
	struct place_name name;
	uint8_t frame_count;
	uint8_t known;
	uint8_t trust;
	uint8_t follows_call;
};

struct site_key {
	uint64_t owner;
	uint64_t source;
	uint64_t version;
	uint64_t address; /* doubled, plus one for a return address */
};

void site_cache_deinit(struct site_cache *cache)
{
	intern_deinit(&cache->keys);
	intern_deinit(&cache->rules);
	intern_deinit(&cache->frame_lists);
	array_free(&cache->facts);
}

void site_cache_trim(struct site_cache *cache)
{
	if (cache->facts.count > MAX_SITES || cache->rules.bytes > MAX_RULE_BYTES)
		site_cache_deinit(cache);
}

static struct site_key key_of(const struct site *site)
{
	const struct place *place = &site->place;
	uint64_t address = place->address * 2 + site->is_return;

	if (place->code)
		return (struct site_key){ place->describer->serial, (uintptr_t)place->code->dump,
					  place->code->offset, address };
	if (place->module)
		return (struct site_key){ 0, place->module->serial, 0,
					  place->module_address * 2 + site->is_return };
	return (struct site_key){ place->process->serial, (uintptr_t)place->mapping | 1,
				  place->time / UNDESCRIBED_LIFE, address };
}

bool site_find(struct site *site, struct site_cache *cache, struct process *process, uint64_t pc,
	       bool is_return, uint64_t time)
{
	*site = (struct site){ cache, process_locate(process, pc - is_return, time), is_return };

	struct site_key key = key_of(site);

	site->id = intern_add(&cache->keys, &key, sizeof(key));
	if (site->id == cache->facts.count)
		*array_add(&cache->facts) = (struct site_facts){ 0 };
	return site->place.mapping || site->place.is_jit;
}

static struct site_facts *facts_of(const struct site *site)
{
	return &site->cache->facts.items[site->id];
}

/* Returns true the first time that it is asked about a fact, which the caller must then supply. */
static bool must_learn(const struct site *site, enum fact fact)
{
	bool is_known = facts_of(site)->known & fact;

	facts_of(site)->known |= fact;
	return !is_known;
}

struct place_name site_name(const struct site *site)
{
	if (must_learn(site, FACT_NAME))
		facts_of(site)->name = naming_name(&site->cache->naming, &site->place);
	return facts_of(site)->name;
}

const uint32_t *site_frames(const struct site *site, size_t *count)
{
	struct site_facts *facts = facts_of(site);

	if (must_learn(site, FACT_FRAMES)) {
		struct intern *lists = &site->cache->frame_lists;
		uint32_t frames[PLACE_FRAMES_MAX];

		facts->frame_count = (uint8_t)naming_frames(&site->cache->naming, &site->place,
							    site_name(site), frames);
		facts->frames = intern_data(
			lists, intern_add(lists, frames, facts->frame_count * sizeof(*frames)));
	}
	*count = facts->frame_count;
	return facts->frames;
}

static const struct cfi_rule *keep(const struct site *site, const struct cfi_rule *rule)
{
	struct intern *rules = &site->cache->rules;

	return intern_data(rules, intern_add(rules, rule, sizeof(*rule)));
}

static bool find_jit_rule(const struct jit_code *code, uint64_t address, struct cfi_rule *rule)
{
	struct jit_unwind_info info;

	if (!code || !jit_read_unwind_info(code, &info))
		return false;

	struct cfi_bare bare = { info.data, info.header_size, info.anchor_address,
				 info.anchor_size };

	/* The rules speak of where the code was before any move. */
	bool found = cfi_bare_find(&bare, info.load_address,
				   info.load_address + (address - code->address), rule);

	free(info.memory);
	return found;
}

const struct cfi_rule *site_jit_rule(const struct site *site)
{
	struct cfi_rule rule;

	if (must_learn(site, FACT_JIT_RULE) &&
	    find_jit_rule(site->place.code, site->place.address, &rule))
		facts_of(site)->jit_rule = keep(site, &rule);
	return facts_of(site)->jit_rule;
}

const struct cfi_rule *site_file_rule(const struct site *site)
{
	struct cfi_rule rule;

	if (must_learn(site, FACT_FILE_RULE) && site->place.module &&
	    module_find_rule(site->place.module, &site->place.process->proc,
			     site->place.module_address, &rule))
		facts_of(site)->file_rule = keep(site, &rule);
	return facts_of(site)->file_rule;
}

const struct cfi_rule *site_runtime_rule(const struct site *site)
{
	return site->place.code ? site->place.describer->jit_rule : NULL;
}

const struct cfi_rule *site_inferred_rule(const struct site *site, enum cfi_inference *trust)
{
	struct cfi_rule rule;

	if (must_learn(site, FACT_INFERRED_RULE)) {
		facts_of(site)->trust = machine_code_infer(&site->place, site->is_return, &rule);
		if (facts_of(site)->trust != CFI_INFERRED_NOTHING)
			facts_of(site)->inferred_rule = keep(site, &rule);
	}
	*trust = facts_of(site)->trust;
	return facts_of(site)->inferred_rule;
}

enum answer site_follows_call(const struct site *site)
{
	if (must_learn(site, FACT_FOLLOWS_CALL))
		facts_of(site)->follows_call = machine_code_ends_call(&site->place);
	return facts_of(site)->follows_call;
}
