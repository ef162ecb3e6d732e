#include "symbolize/site.h"

#include "base/cleanup.h"
#include "cfi/bare.h"

#define MAX_SITES (128 * 1024)
#define FEWEST_SHORTCUTS 1024
#define MOST_SHORTCUTS (64 * KIB)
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
	FACT_RUNTIME_RULE = 1 << 6,
};

/* All that a frame needs, in one cache line. */
struct site_facts {
	const struct cfi_rule *jit_rule;
	const struct cfi_rule *file_rule;
	const struct cfi_rule *inferred_rule;
	const struct cfi_rule *runtime_rule;
	const uint32_t *frames; /* if there are several */
	uint32_t frame;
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

struct shortcut {
	uint64_t address;
	uint64_t learnt;
	uint64_t process;
	uint32_t id;
	bool is_return;
	bool is_in_jit_code;
	bool is_in_module;
	bool ends_jit_code;
};

void site_cache_deinit(struct site_cache *cache)
{
	intern_deinit(&cache->keys);
	intern_deinit(&cache->rules);
	intern_deinit(&cache->frame_lists);
	array_free(&cache->facts);
	naming_deinit(&cache->naming);
	free(cache->shortcuts);
	cache->shortcuts = NULL;
	cache->shortcut_count = 0;
}

static struct shortcut *shortcut_for(const struct site_cache *cache, uint64_t process,
				     uint64_t address)
{
	return &cache->shortcuts[((address + (process << 40)) * 0x9e3779b97f4a7c15 >> 40) &
				 (cache->shortcut_count - 1)];
}

static void grow_shortcuts(struct site_cache *cache)
{
	AUTO_FREE struct shortcut *old = cache->shortcuts;
	size_t count = cache->shortcut_count;

	cache->shortcut_count = MAX(4 * count, FEWEST_SHORTCUTS);
	cache->shortcuts = alloc_zeroed(cache->shortcut_count, sizeof(*old));
	for (size_t i = 0; i < count; i++)
		if (old[i].learnt)
			*shortcut_for(cache, old[i].process, old[i].address) = old[i];
}

void site_cache_begin(struct site_cache *cache, struct process *process, uint64_t time)
{
	if (cache->facts.count > MAX_SITES || cache->rules.bytes > MAX_RULE_BYTES)
		site_cache_deinit(cache);
	if (cache->facts.count >= cache->shortcut_count && cache->shortcut_count < MOST_SHORTCUTS)
		grow_shortcuts(cache);
	cache->process = process;
	cache->time = time;
	cache->is_sure = process->space.changes && process_is_sure(process, time);
	cache->place.process = NULL;
}

struct place site_place(const struct site *site)
{
	struct site_cache *cache = site->cache;

	if (!cache->place.process || cache->place.address != site->address)
		cache->place = process_locate(cache->process, site->address, cache->time);
	return cache->place;
}

static struct site_key key_of(const struct place *place, bool is_return)
{
	uint64_t address = place->address * 2 + is_return;

	if (place->code)
		return (struct site_key){ place->describer->serial, (uintptr_t)place->code->dump,
					  place->code->offset, address };
	if (place->module)
		return (struct site_key){ 0, place->module->serial, 0,
					  place->module_address * 2 + is_return };
	return (struct site_key){ place->process->serial, (uintptr_t)place->mapping | 1,
				  place->time / UNDESCRIBED_LIFE, address };
}

static bool find_afresh(struct site *site, struct shortcut *shortcut)
{
	struct site_cache *cache = site->cache;
	struct place place = site_place(site);
	struct site_key key = key_of(&place, site->is_return);

	site->id = intern_add(&cache->keys, &key, sizeof(key));
	site->is_in_jit_code = place.code;
	site->is_in_module = place.module;
	site->ends_jit_code =
		place.code && place.address + 1 == place.code->address + place.code->size;
	if (site->id == cache->facts.count)
		*array_add(&cache->facts) = (struct site_facts){ 0 };
	if (cache->is_sure && (place.code || place.module)) {
		struct changes *changes = cache->process->space.changes;

		*shortcut = (struct shortcut){ site->address,	       cache->time,
					       cache->process->serial, site->id,
					       site->is_return,	       site->is_in_jit_code,
					       site->is_in_module,     site->ends_jit_code };
		changes->learnt = MAX(changes->learnt, cache->time);
	}
	return place.mapping || place.is_jit;
}

bool site_find(struct site *site, struct site_cache *cache, uint64_t pc, bool is_return)
{
	uint64_t address = pc - is_return;
	struct shortcut *shortcut = shortcut_for(cache, cache->process->serial, address);

	*site = (struct site){ cache,
			       address,
			       shortcut->id,
			       is_return,
			       shortcut->is_in_jit_code,
			       shortcut->is_in_module,
			       shortcut->ends_jit_code };
	if (cache->is_sure && shortcut->address == address && shortcut->is_return == is_return &&
	    shortcut->process == cache->process->serial &&
	    changes_precede(cache->process->space.changes, address,
			    MIN(shortcut->learnt, cache->time)))
		return true;
	return find_afresh(site, shortcut);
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
	if (must_learn(site, FACT_NAME)) {
		struct place place = site_place(site);

		facts_of(site)->name = naming_name(&site->cache->naming, &place);
	}
	return facts_of(site)->name;
}

static void learn_frames(const struct site *site, struct site_facts *facts)
{
	struct intern *lists = &site->cache->frame_lists;
	struct place place = site_place(site);
	uint32_t frames[PLACE_FRAMES_MAX];
	size_t count = naming_frames(&site->cache->naming, &place, frames);

	facts->frame = frames[0];
	facts->frame_count = (uint8_t)count;
	if (count > 1)
		facts->frames =
			intern_data(lists, intern_add(lists, frames, count * sizeof(*frames)));
}

const uint32_t *site_frames(const struct site *site, size_t *count)
{
	struct site_facts *facts = facts_of(site);

	if (must_learn(site, FACT_FRAMES))
		learn_frames(site, facts);
	*count = facts->frame_count;
	return facts->frames ? facts->frames : &facts->frame;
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

	if (site->is_in_jit_code && must_learn(site, FACT_JIT_RULE) &&
	    find_jit_rule(site_place(site).code, site->address, &rule))
		facts_of(site)->jit_rule = keep(site, &rule);
	return facts_of(site)->jit_rule;
}

const struct cfi_rule *site_file_rule(const struct site *site)
{
	if (site->is_in_module && must_learn(site, FACT_FILE_RULE)) {
		struct place place = site_place(site);
		struct cfi_rule rule;

		if (place.module && module_find_rule(place.module, &place.process->proc,
						     place.module_address, &rule))
			facts_of(site)->file_rule = keep(site, &rule);
	}
	return facts_of(site)->file_rule;
}

const struct cfi_rule *site_runtime_rule(const struct site *site)
{
	if (site->is_in_jit_code && must_learn(site, FACT_RUNTIME_RULE)) {
		const struct cfi_rule *rule = site_place(site).describer->jit_rule;

		facts_of(site)->runtime_rule = rule ? keep(site, rule) : NULL;
	}
	return facts_of(site)->runtime_rule;
}

const struct cfi_rule *site_inferred_rule(const struct site *site, enum cfi_inference *trust)
{
	if (must_learn(site, FACT_INFERRED_RULE) &&
	    !(site->is_return && (site_name(site).traits & CODE_CALLS_FROM_FRAME))) {
		struct place place = site_place(site);
		struct cfi_rule rule;

		facts_of(site)->trust = machine_code_infer(&place, site->is_return, &rule);
		if (facts_of(site)->trust != CFI_INFERRED_NOTHING)
			facts_of(site)->inferred_rule = keep(site, &rule);
	}
	*trust = facts_of(site)->trust;
	return facts_of(site)->inferred_rule;
}

enum answer site_follows_call(const struct site *site)
{
	if (must_learn(site, FACT_FOLLOWS_CALL)) {
		struct place place = site_place(site);

		facts_of(site)->follows_call = machine_code_ends_call(&place);
	}
	return facts_of(site)->follows_call;
}
