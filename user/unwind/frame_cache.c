#include "unwind/frame_cache.h"

#include "base/clock.h"

#define MAX_ENTRIES (128 * 1024)
/* One sample can add this many. Any more get the entry after them, which ends the walk. */
#define SPARE_ENTRIES (64 * 1024 - 1)
#define FEWEST_SLOTS 4096
#define MAX_RULES 4096
#define MAX_EXPANSION_BYTES (8 * MIB)
#define LONG_LIFE (10 * SECOND)
/* An entry's time is rounded down to about a millisecond. */
#define LEARNT_SHIFT 20

_Static_assert(sizeof(struct cached_frame) == ARCH_CACHE_LINE, "an entry is one miss of the cache");

void frame_cache_deinit(struct frame_cache *cache)
{
	free(cache->entries);
	free(cache->slots);
	intern_deinit(&cache->rules);
	intern_deinit(&cache->short_rules);
	arena_deinit(&cache->expansions);
	code_pages_deinit(&cache->pages);
	*cache = (struct frame_cache){ .generation = cache->generation + 1 };
}

void frame_cache_begin(struct frame_cache *cache, struct process *process, uint64_t time)
{
	if (cache->count > MAX_ENTRIES || intern_count(&cache->rules) > MAX_RULES ||
	    cache->expansions.bytes > MAX_EXPANSION_BYTES ||
	    cache_age_is_stale(&cache->age, cache->count, time))
		frame_cache_deinit(cache);
	/* Entries never move, and memory costs nothing until it is touched. */
	if (!cache->entries)
		cache->entries =
			alloc_aligned((MAX_ENTRIES + SPARE_ENTRIES + 1) * sizeof(*cache->entries),
				      ARCH_CACHE_LINE);
	cache->process = process;
	cache->time = time;
	cache->is_sure = process->space.changes && process_is_sure(process, time);
	cache->has_location = 0;
	if (cache->is_sure)
		process->space.changes->learnt = MAX(process->space.changes->learnt, time);
}

struct code_location cached_pc_location(const struct cached_pc *pc)
{
	struct frame_cache *cache = pc->cache;
	unsigned slot = (pc->address * 0x9e3779b97f4a7c15 >> 40) % FRAME_CACHE_LOCATIONS;
	struct code_location *location = &cache->locations[slot];

	if (!(cache->has_location >> slot & 1) || location->address != pc->address)
		*location = code_location_find(cache->process, pc->address, cache->time);
	cache->has_location |= 1ULL << slot;
	return *location;
}

struct key {
	uint64_t address;
	uint32_t owner;
};

static uint32_t hash_of(struct key key)
{
	return (uint32_t)((key.address + ((uint64_t)key.owner << 36)) * 0x9e3779b97f4a7c15 >> 32);
}

/* The slot that holds the key, or the free one where it belongs. */
static inline uint32_t *find_slot(const struct frame_cache *cache, struct key key, uint32_t hash)
{
	uint32_t mask = cache->slot_count - 1, slot = hash & mask;

	for (uint32_t value; (value = cache->slots[slot]); slot = (slot + 1) & mask) {
		const struct cached_frame *entry = &cache->entries[(value & mask) - 1];

		if (!((value ^ hash) & ~mask) && entry->address == key.address &&
		    entry->owner == key.owner)
			break;
	}
	return &cache->slots[slot];
}

/* Returns an entry's number plus one, or 0. */
static uint32_t find_entry(const struct frame_cache *cache, struct key key)
{
	return cache->count ? *find_slot(cache, key, hash_of(key)) & (cache->slot_count - 1) : 0;
}

static void index_entry(struct frame_cache *cache, uint32_t number)
{
	struct key key = { cache->entries[number].address, cache->entries[number].owner };

	*find_slot(cache, key, hash_of(key)) =
		(hash_of(key) & ~(cache->slot_count - 1)) | (number + 1);
}

static struct cached_frame *add_entry(struct frame_cache *cache, struct key key)
{
	struct cached_frame *entry = &cache->entries[cache->count];

	*entry = (struct cached_frame){ .address = key.address, .owner = key.owner };
	if (cache->count == MAX_ENTRIES + SPARE_ENTRIES)
		return entry;
	if (2 * cache->count >= cache->slot_count) {
		free(cache->slots);
		cache->slot_count = MAX(4 * cache->slot_count, FEWEST_SLOTS);
		cache->slots = alloc_zeroed(cache->slot_count, sizeof(*cache->slots));
		for (uint32_t number = 0; number < cache->count; number++)
			index_entry(cache, number);
	}
	index_entry(cache, cache->count++);
	return entry;
}

static uint64_t period_of(enum frame_life life, uint64_t time)
{
	return life == LIFE_LONG    ? time / LONG_LIFE
	       : life == LIFE_BRIEF ? time / UNDESCRIBED_LIFE
				    : 0;
}

static bool holds_since(const struct frame_cache *cache, uint64_t address, enum frame_life life,
			uint64_t time)
{
	return cache->is_sure && life != LIFE_NONE &&
	       period_of(life, time) == period_of(life, cache->time) &&
	       changes_precede(cache->process->space.changes, address, MIN(time, cache->time));
}

/* Returns whether it is a file's key. */
static inline bool make_key(struct key *key, const struct cached_pc *pc)
{
	const struct process *process = pc->cache->process;
	unsigned flags = pc->is_return * OWNER_IS_RETURN |
			 process->has_own_convention * OWNER_HAS_OWN_CONVENTION;

	for (size_t i = 0; i < ARRAY_SIZE(process->file_ranges) && process->file_ranges[i].size;
	     i++) {
		const struct file_range *file = &process->file_ranges[i];

		if (pc->address - file->start < file->size &&
		    holds_since(pc->cache, pc->address, LIFE_UNLIMITED, file->learnt)) {
			*key = (struct key){ pc->address - file->origin,
					     (uint32_t)file->module << OWNER_SHIFT | OWNER_IS_FILE |
						     flags };
			return true;
		}
	}
	*key = (struct key){ pc->address, (uint32_t)process->serial << OWNER_SHIFT | flags };
	return false;
}

static uint32_t identity_of(const struct code_location *location)
{
	struct {
		struct code_version version;
		uint64_t place, module, inode, kind;
	} identity = { 0 };

	if (location->code) {
		identity.version = code_location_version(location);
		identity.place = location->code->address;
	} else if (location->module) {
		identity.module = location->module->serial;
		identity.place = location->module_address;
	} else if (location->mapping) {
		identity.inode = location->mapping->inode;
		identity.kind = 1 + location->mapping->is_shared;
	}
	return intern_hash(&identity, sizeof(identity));
}

static enum frame_life life_of(const struct code_location *location, bool is_return)
{
	const struct process *process = location->process;

	if (location->code || location->module)
		return LIFE_UNLIMITED;
	return is_return && (process->calls_from_frames || process->rule_source) ? LIFE_LONG
										 : LIFE_BRIEF;
}

static struct cached_frame *find_afresh(const struct cached_pc *pc)
{
	struct frame_cache *cache = pc->cache;
	struct code_location location = cached_pc_location(pc);
	enum frame_life life = life_of(&location, pc->is_return);
	uint32_t identity = identity_of(&location);
	struct key key;

	if (!make_key(&key, pc) && cache->is_sure && location.module && !location.is_jit) {
		code_location_note_file(&location);
		make_key(&key, pc);
	}
	/* A sample that waits for a log was walked on arrival, and needs those facts again. */
	if (life == LIFE_BRIEF && !cache->process->vms)
		key.address ^= period_of(life, cache->time) << 48;

	uint32_t known = find_entry(cache, key);
	struct cached_frame *entry = known ? &cache->entries[known - 1] : add_entry(cache, key);

	if (entry->identity != identity)
		*entry = (struct cached_frame){ .address = key.address,
						.owner = key.owner,
						.identity = identity };
	else if (period_of(life, (uint64_t)entry->learnt << LEARNT_SHIFT) !=
		 period_of(life, cache->time >> LEARNT_SHIFT << LEARNT_SHIFT))
		entry->known = entry->short_rule = 0;
	entry->learnt = cache->time >> LEARNT_SHIFT;
	entry->life = cache->is_sure && (location.code || (location.mapping && !location.is_jit))
			      ? life
			      : LIFE_NONE;
	entry->is_executable =
		(location.mapping || location.is_jit) && entry < cache->entries + cache->count;
	entry->is_in_jit_code = location.code != NULL;
	entry->is_in_module = location.module != NULL;
	entry->ends_jit_code = location.code &&
			       location.address + 1 == location.code->address + location.code->size;
	return entry;
}

bool frame_cache_find(struct cached_pc *found, struct frame_cache *cache, uint64_t pc,
		      bool is_return)
{
	struct key key;

	*found = (struct cached_pc){ .cache = cache,
				     .address = pc - is_return,
				     .is_return = is_return };

	bool is_in_file = make_key(&key, found);
	uint32_t known = find_entry(cache, key);
	struct cached_frame *entry = known ? &cache->entries[known - 1] : NULL;

	if (!known || !(is_in_file || holds_since(cache, found->address, entry->life,
						  (uint64_t)entry->learnt << LEARNT_SHIFT)))
		entry = find_afresh(found);
	found->entry = entry;
	found->is_in_jit_code = entry->is_in_jit_code;
	found->is_in_module = entry->is_in_module;
	return entry->is_executable;
}
