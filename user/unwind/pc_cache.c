#include "unwind/pc_cache.h"

#include "base/cleanup.h"
#include "cfi/jitdump_eh_frame.h"
#include "jit/details.h"

#define MAX_ENTRIES (128 * 1024)
#define FEWEST_SHORTCUTS 1024
#define MOST_SHORTCUTS (64 * KIB)
#define MAX_RULE_BYTES (8 * MIB)
/* In place of UNDESCRIBED_LIFE, if the frame pointer or a VM reader leads out of any code. */
#define FRAMED_CALLER_LIFE (10 * SECOND)

enum fact {
	FACT_JIT_RULE = 1 << 0,
	FACT_FILE_RULE = 1 << 1,
	FACT_INFERRED_RULE = 1 << 2,
	FACT_RUNTIME_RULE = 1 << 3,
	FACT_FOLLOWS_CALL = 1 << 4,
	FACT_SEARCHED_RULE = 1 << 5,
	FACT_RECORD = 1 << 6,
};

struct pc_facts {
	const struct cfi_rule *jit_rule;
	const struct cfi_rule *file_rule;
	const struct cfi_rule *inferred_rule;
	const struct cfi_rule *searched_rule;
	const struct cfi_rule *runtime_rule;
	uint8_t known;
	uint8_t trust;
	uint8_t searched_trust;
	uint8_t follows_call;
	uint8_t record;
};

/* The three kinds differ in size, and so never equal one another. */
struct pc_key {
	uint64_t address; /* doubled, plus one for a return address */
	union {
		struct code_version logged;
		uint64_t module;
		struct {
			uint64_t process;
			uint64_t mapping;
			uint64_t period;
		} undescribed;
	};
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

void pc_cache_deinit(struct pc_cache *cache)
{
	intern_deinit(&cache->keys);
	intern_deinit(&cache->rules);
	array_free(&cache->facts);
	code_pages_deinit(&cache->pages);
	cache->age = (struct cache_age){ 0 };
	free(cache->shortcuts);
	cache->shortcuts = NULL;
	cache->shortcut_count = 0;
	cache->generation++;
}

/*
 * An address has two places, in one cache line, so that two hot ones need not evict each other.
 * Returns the one that holds it, or else the older.
 */
static struct shortcut *shortcut_for(const struct pc_cache *cache, uint64_t process,
				     uint64_t address)
{
	uint64_t hash = (address + (process << 40)) * 0x9e3779b97f4a7c15 >> 40;
	struct shortcut *pair = &cache->shortcuts[hash & (cache->shortcut_count - 2)];

	if (pair[0].address == address)
		return &pair[0];
	return &pair[pair[1].address == address || pair[1].learnt < pair[0].learnt];
}

static void grow_shortcuts(struct pc_cache *cache)
{
	AUTO_FREE struct shortcut *old = cache->shortcuts;
	size_t count = cache->shortcut_count;

	cache->shortcut_count = MAX(4 * count, FEWEST_SHORTCUTS);
	cache->shortcuts =
		alloc_zeroed_aligned(cache->shortcut_count * sizeof(*old), 2 * sizeof(*old));
	for (size_t i = 0; i < count; i++)
		if (old[i].learnt)
			*shortcut_for(cache, old[i].process, old[i].address) = old[i];
}

void pc_cache_begin(struct pc_cache *cache, struct process *process, uint64_t time)
{
	if (cache->facts.count > MAX_ENTRIES || cache->rules.bytes > MAX_RULE_BYTES ||
	    cache_age_is_stale(&cache->age, cache->facts.count, time))
		pc_cache_deinit(cache);
	if (cache->facts.count >= cache->shortcut_count && cache->shortcut_count < MOST_SHORTCUTS)
		grow_shortcuts(cache);
	cache->process = process;
	cache->time = time;
	cache->is_sure = process->space.changes && process_is_sure(process, time);
	cache->has_location = 0;
	if (cache->is_sure)
		process->space.changes->learnt = MAX(process->space.changes->learnt, time);
}

struct code_location cached_pc_location(const struct cached_pc *pc)
{
	struct pc_cache *cache = pc->cache;
	unsigned slot = (pc->address * 0x9e3779b97f4a7c15 >> 40) % PC_CACHE_LOCATIONS;
	struct code_location *location = &cache->locations[slot];

	if (!(cache->has_location >> slot & 1) || location->address != pc->address)
		*location = code_location_find(cache->process, pc->address, cache->time);
	cache->has_location |= 1ULL << slot;
	return *location;
}

static bool is_framed_caller(const struct process *process, bool is_return)
{
	return is_return && (process->calls_from_frames || process->rule_source);
}

static uint32_t add_key(struct intern *keys, const struct code_location *location, bool is_return)
{
	struct pc_key key = { .address = location->address * 2 + is_return };
	size_t size;

	if (location->code) {
		key.logged = code_location_version(location);
		size = sizeof(key.logged);
	} else if (location->module) {
		key.address = location->module_address * 2 + is_return;
		key.module = location->module->serial;
		size = sizeof(key.module);
	} else {
		bool lasts = is_framed_caller(location->process, is_return);

		key.undescribed.process = location->process->serial;
		key.undescribed.mapping = (uintptr_t)location->mapping;
		key.undescribed.period =
			location->time / (lasts ? FRAMED_CALLER_LIFE : UNDESCRIBED_LIFE);
		size = sizeof(key.undescribed);
	}
	return intern_add(keys, &key, sizeof(key.address) + size);
}

static bool find_afresh(struct cached_pc *pc, struct shortcut *shortcut)
{
	struct pc_cache *cache = pc->cache;
	struct code_location location = cached_pc_location(pc);
	const struct jit_code *code = location.code;

	pc->id = add_key(&cache->keys, &location, pc->is_return);
	pc->is_in_jit_code = code;
	pc->is_in_module = location.module;
	pc->ends_jit_code = code && location.address + 1 == code->address + code->size;
	if (pc->id == cache->facts.count)
		*array_add(&cache->facts) = (struct pc_facts){ 0 };
	pc->has_shortcut = cache->is_sure && (code || location.module ||
					      (location.mapping && !location.is_jit &&
					       is_framed_caller(cache->process, pc->is_return)));
	if (pc->has_shortcut)
		*shortcut = (struct shortcut){
			.address = pc->address,
			.learnt = cache->time,
			.process = cache->process->serial,
			.id = pc->id,
			.is_return = pc->is_return,
			.is_in_jit_code = pc->is_in_jit_code,
			.is_in_module = pc->is_in_module,
			.ends_jit_code = pc->ends_jit_code,
		};
	return location.mapping || location.is_jit;
}

bool cached_pc_still_holds(const struct cached_pc *pc, uint64_t time)
{
	const struct pc_cache *cache = pc->cache;

	return cache->is_sure && pc->has_shortcut &&
	       (pc->is_in_jit_code || pc->is_in_module ||
		time / FRAMED_CALLER_LIFE == cache->time / FRAMED_CALLER_LIFE) &&
	       changes_precede(cache->process->space.changes, pc->address, MIN(time, cache->time));
}

bool pc_cache_find(struct cached_pc *found, struct pc_cache *cache, uint64_t pc, bool is_return)
{
	uint64_t address = pc - is_return;
	struct shortcut *shortcut = shortcut_for(cache, cache->process->serial, address);

	*found = (struct cached_pc){
		.cache = cache,
		.address = address,
		.id = shortcut->id,
		.is_return = is_return,
		.is_in_jit_code = shortcut->is_in_jit_code,
		.is_in_module = shortcut->is_in_module,
		.ends_jit_code = shortcut->ends_jit_code,
		.has_shortcut = true,
	};
	if (shortcut->address == address && shortcut->is_return == is_return &&
	    shortcut->process == cache->process->serial &&
	    cached_pc_still_holds(found, shortcut->learnt))
		return true;
	return find_afresh(found, shortcut);
}

static struct pc_facts *facts_of(const struct cached_pc *pc)
{
	return &pc->cache->facts.items[pc->id];
}

/* Returns true the first time that it is asked about a fact, which the caller must then supply. */
static bool must_learn(const struct cached_pc *pc, enum fact fact)
{
	bool is_known = facts_of(pc)->known & fact;

	facts_of(pc)->known |= fact;
	return !is_known;
}

static const struct cfi_rule *keep(const struct cached_pc *pc, const struct cfi_rule *rule)
{
	struct intern *rules = &pc->cache->rules;

	return intern_data(rules, intern_add(rules, rule, sizeof(*rule)));
}

static bool find_jit_rule(const struct jit_code *code, uint64_t address, struct cfi_rule *rule)
{
	struct jit_unwind_info info;

	if (!code || !jit_read_unwind_info(code, &info))
		return false;

	struct jitdump_eh_frame frames = {
		.data = info.data,
		.header_size = info.header_size,
		.anchor_address = info.anchor_address,
		.anchor_size = info.anchor_size,
	};

	/* The rules speak of where the code was before any move. */
	bool found = jitdump_eh_frame_find(&frames, info.load_address,
					   info.load_address + (address - code->address), rule);

	free(info.memory);
	return found;
}

/* The frame pointer is then the rule, and there is no need to read the log or the code. */
static bool has_called_from_frame(const struct cached_pc *pc, const struct jit_code *code)
{
	return pc->is_return && code && runtime_calls_from_frame(code->name);
}

/* Each of these first rules out what it can without the facts, which have often left the cache. */

const struct cfi_rule *cached_pc_jit_rule(const struct cached_pc *pc)
{
	if (!pc->is_in_jit_code)
		return NULL;
	if (must_learn(pc, FACT_JIT_RULE)) {
		const struct jit_code *code = cached_pc_location(pc).code;
		struct cfi_rule rule;

		if (!has_called_from_frame(pc, code) && find_jit_rule(code, pc->address, &rule))
			facts_of(pc)->jit_rule = keep(pc, &rule);
	}
	return facts_of(pc)->jit_rule;
}

const struct cfi_rule *cached_pc_file_rule(const struct cached_pc *pc)
{
	if (!pc->is_in_module)
		return NULL;
	if (must_learn(pc, FACT_FILE_RULE)) {
		struct code_location location = cached_pc_location(pc);
		struct cfi_rule rule;

		if (location.module && module_find_rule(location.module, &location.process->proc,
							location.module_address, &rule))
			facts_of(pc)->file_rule = keep(pc, &rule);
	}
	return facts_of(pc)->file_rule;
}

const struct cfi_rule *cached_pc_runtime_rule(const struct cached_pc *pc)
{
	const struct process *process = pc->cache->process;

	if ((pc->is_in_module && !pc->is_in_jit_code) ||
	    (!process->jit_rule && !process->family.parent))
		return NULL;
	if (must_learn(pc, FACT_RUNTIME_RULE)) {
		struct code_location location = cached_pc_location(pc);
		/* With no log, a runtime's code is known by being in shared memory, as PHP's is. */
		bool is_runtimes =
			location.code || (location.mapping && location.mapping->is_shared);
		const struct cfi_rule *rule = is_runtimes ? location.describer->jit_rule : NULL;

		facts_of(pc)->runtime_rule = rule ? keep(pc, rule) : NULL;
	}
	return facts_of(pc)->runtime_rule;
}

const struct cfi_rule *cached_pc_inferred_rule(const struct cached_pc *pc,
					       enum cfi_inference *trust)
{
	if (must_learn(pc, FACT_INFERRED_RULE)) {
		struct code_location location = cached_pc_location(pc);
		struct cfi_rule rule;

		if (!has_called_from_frame(pc, location.code))
			facts_of(pc)->trust = machine_code_infer(&location, pc->is_return, &rule);
		if (facts_of(pc)->trust != CFI_INFERRED_NOTHING)
			facts_of(pc)->inferred_rule = keep(pc, &rule);
	}
	*trust = facts_of(pc)->trust;
	return facts_of(pc)->inferred_rule;
}

const struct cfi_rule *cached_pc_searched_rule(const struct cached_pc *pc,
					       enum cfi_inference *trust)
{
	if (must_learn(pc, FACT_SEARCHED_RULE)) {
		struct code_location location = cached_pc_location(pc);
		struct cfi_rule rule;

		facts_of(pc)->searched_trust =
			machine_code_search(&location, pc->is_return, &pc->cache->pages, &rule);
		if (facts_of(pc)->searched_trust != CFI_INFERRED_NOTHING)
			facts_of(pc)->searched_rule = keep(pc, &rule);
	}
	*trust = facts_of(pc)->searched_trust;
	return facts_of(pc)->searched_rule;
}

enum cfi_record cached_pc_record(const struct cached_pc *pc)
{
	if (must_learn(pc, FACT_RECORD)) {
		struct code_location location = cached_pc_location(pc);

		facts_of(pc)->record = machine_code_find_record(&location);
	}
	return facts_of(pc)->record;
}

enum answer cached_pc_follows_call(const struct cached_pc *pc)
{
	if (must_learn(pc, FACT_FOLLOWS_CALL)) {
		struct code_location location = cached_pc_location(pc);

		facts_of(pc)->follows_call = machine_code_ends_call(&location, &pc->cache->pages);
	}
	return facts_of(pc)->follows_call;
}
