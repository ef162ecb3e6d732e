#include "runtimes/cpython/pools.h"

#include "base/cleanup.h"
#include "base/intern.h"
#include "base/macros.h"

#define MOST_ARENAS 65536
#define MOST_POOLS 128 /* in an arena */
#define LARGEST_POOL (16 * KIB)
#define LARGEST_VARIABLES (16 * MIB)
#define MOST_FOUND (1 << 20)
#define BLOCK_STEP 16
#define LARGEST_BLOCK 512
#define BLOCK_SIZES (LARGEST_BLOCK / BLOCK_STEP)
/* An object follows the collector's two words, and perhaps two more for its dict. */
#define SMALL_PREFIX 16
#define LARGE_PREFIX 32
/* For how many searches a pool is read after it held an instance, and an arena after it changed. */
#define POOL_HEAT 255
#define ARENA_HEAT 2
/* All the pools of one size are read, if there are no more than this. */
#define MOST_OF_COMMON_SIZE 2048
#define MOST_OF_OTHER_SIZE 128
/* A size of block is common if it has several of the instances, and more than one in so many. */
#define COMMON_SHARE 16
#define MOST_NEW_ARENAS 32 /* in a search */

/* pymalloc's arena_object. */
struct arena_entry {
	uint64_t address; /* 0 if it has been freed */
	uint64_t end;	  /* of the pools that it has used */
	uint32_t free_pools, pools;
	uint64_t first_free_pool, next, previous;
};

/* Its pool_header. */
struct pool_header {
	uint32_t used_blocks;
	uint64_t first_free_block, next, previous;
	uint32_t arena, size_class;
	uint32_t end, last_block; /* the first is that of the blocks that it has used */
};

struct known_pool {
	uint16_t hash; /* of its header */
	uint8_t size_class;
	uint8_t heat;
};

struct cpython_arena {
	struct arena_entry entry;
	bool is_surveyed;
	uint8_t heat;
	struct known_pool pools[MOST_POOLS];
};

void cpython_pools_deinit(struct cpython_pools *pools)
{
	array_free(&pools->arenas);
}

/* An entry keeps its count of pools once it is freed. One that has never been used has none. */
static bool is_entry(const struct arena_entry *entry)
{
	uint32_t even = (entry->pools + 1) & ~1U;

	return even == MOST_POOLS || even == MOST_POOLS / 2;
}

static bool holds_anchor(const struct cpython_pools *pools, struct vm_memory *memory,
			 uint64_t table, uint32_t arena)
{
	struct arena_entry entry;

	return vm_read(memory, table + arena * sizeof(entry), &entry, sizeof(entry)) &&
	       is_entry(&entry) && entry.address <= pools->anchor && pools->anchor < entry.end &&
	       entry.end - entry.address <= (entry.pools + 1) * pools->pool_size;
}

static bool read_anchor_pool(const struct cpython_pools *pools, struct vm_memory *memory,
			     struct pool_header *header)
{
	return vm_read(memory, pools->anchor & -pools->pool_size, header, sizeof(*header)) &&
	       header->arena < MOST_ARENAS &&
	       header->last_block == pools->pool_size - (header->size_class + 1ULL) * BLOCK_STEP;
}

bool cpython_pools_are_found(const struct cpython_pools *pools, struct vm_memory *memory)
{
	struct pool_header header;

	return pools->variable && read_anchor_pool(pools, memory, &header) &&
	       holds_anchor(pools, memory, vm_read_word(memory, pools->variable), header.arena);
}

/* Another variable may point to the first entry for a while. It serves for as long as it does. */
bool cpython_pools_find(struct cpython_pools *pools, struct vm_memory *memory, uint64_t start,
			uint64_t size)
{
	struct pool_header header;

	if (!read_anchor_pool(pools, memory, &header) || size > LARGEST_VARIABLES)
		return false;
	start = ALIGN_UP(start, 8);

	AUTO_FREE uint64_t *words = alloc_bytes(size + 1);

	/* It starts as 0, so it is near the end. */
	for (size_t i = vm_read_some(memory, start, words, size) / 8; i--;) {
		if (words[i] < LARGEST_POOL || words[i] % BLOCK_STEP || words[i] - start < size ||
		    !holds_anchor(pools, memory, words[i], header.arena))
			continue;
		pools->variable = start + 8 * i;
		return true;
	}
	return false;
}

void cpython_search_deinit(struct cpython_search *search)
{
	array_free(&search->types);
	array_free(&search->found);
}

void cpython_search_add_type(struct cpython_search *search, uint64_t type, uint64_t size)
{
	*array_add(&search->types) = (struct cpython_sought){ type, size };
	for (uint64_t prefix = SMALL_PREFIX; prefix <= LARGE_PREFIX; prefix += BLOCK_STEP)
		if (size <= LARGEST_BLOCK - prefix)
			search->sizes |= 1ULL << (size + prefix - 1) / BLOCK_STEP;
}

static bool is_among(uint64_t sizes, uint32_t size_class)
{
	return size_class < BLOCK_SIZES && sizes >> size_class & 1;
}

/*
 * An object starts with its count of references and its type. So does the end of a tuple of
 * classes, but not with the right amount of `room` left in its block.
 */
static bool is_instance(const struct cpython_search *search, const uint64_t *object, size_t room)
{
	if ((uint32_t)object[0] - 1 >= MOST_FOUND)
		return false;
	for (EACH(sought, &search->types))
		if (sought->type == object[1])
			return room - sought->size < BLOCK_STEP;
	return false;
}

/* Returns how many it has found. */
static size_t search_pool(const struct cpython_pools *pools, struct vm_memory *memory,
			  uint64_t address, struct cpython_search *search)
{
	union {
		struct pool_header header;
		uint64_t words[LARGEST_POOL / 8];
	} pool;
	size_t before = search->found.count;

	if (!vm_read(memory, address, &pool, pools->pool_size) || !pool.header.used_blocks ||
	    !is_among(search->sizes, pool.header.size_class))
		return 0;

	size_t size = (pool.header.size_class + 1UL) * BLOCK_STEP;
	size_t end = MIN(pools->pool_size, (uint64_t)pool.header.end);

	for (size_t block = sizeof(pool.header); block + size <= end; block += size)
		for (size_t prefix = SMALL_PREFIX; prefix <= LARGE_PREFIX && prefix < size;
		     prefix += BLOCK_STEP) {
			if (is_instance(search, &pool.words[(block + prefix) / 8], size - prefix) &&
			    search->found.count < MOST_FOUND)
				*array_add(&search->found) = address + block + prefix;
		}
	return search->found.count - before;
}

/* Gives 0 after the last. */
static uint64_t find_pool(const struct cpython_pools *pools, const struct cpython_arena *arena,
			  size_t index)
{
	uint64_t pool = ALIGN_UP(arena->entry.address, pools->pool_size) + index * pools->pool_size;

	return arena->entry.address && index < MOST_POOLS && pool < arena->entry.end ? pool : 0;
}

/* Reads its pools' headers, and tries the pools that have changed, or all of them. */
static void survey_arena(struct cpython_pools *pools, struct vm_memory *memory,
			 struct cpython_arena *arena, bool tries_all, struct cpython_search *search)
{
	struct pool_header header;
	uint64_t address;

	for (size_t i = 0; (address = find_pool(pools, arena, i)); i++) {
		struct known_pool *pool = &arena->pools[i];

		if (!vm_read(memory, address, &header, sizeof(header)) ||
		    header.arena != arena - pools->arenas.items)
			continue;

		uint16_t hash = (uint16_t)intern_hash(&header, sizeof(header));
		bool has_changed = arena->is_surveyed && hash != pool->hash;

		pool->hash = hash;
		pool->size_class = (uint8_t)header.size_class;
		if (!is_among(search->sizes, header.size_class) || !(tries_all || has_changed))
			continue;
		if (has_changed && is_among(pools->common_sizes, header.size_class))
			arena->heat = ARENA_HEAT;
		if (!pool->heat && search_pool(pools, memory, address, search))
			pool->heat = POOL_HEAT;
	}
	arena->is_surveyed = true;
}

/* Fails if there are more new arenas than one search should read. */
static bool survey(struct cpython_pools *pools, struct vm_memory *memory,
		   struct cpython_search *search)
{
	uint64_t table = vm_read_word(memory, pools->variable);
	struct arena_entry entries[64];
	size_t count = 0, new_arenas = 0;

	for (size_t read = 0; count < MOST_ARENAS; count++) {
		const struct arena_entry *entry = &entries[count % ARRAY_SIZE(entries)];

		if (entry == entries)
			read = vm_read_some(memory, table + count * sizeof(*entry), entries,
					    sizeof(entries)) /
			       sizeof(*entry);
		if (entry >= entries + read || !is_entry(entry))
			break;

		struct cpython_arena *arena = array_at(&pools->arenas, count);
		bool is_due = !arena->is_surveyed || count == pools->next_in_rotation;

		if (!arena->is_surveyed && ++new_arenas > MOST_NEW_ARENAS)
			return false;
		if (arena->is_surveyed &&
		    memcmp(entry, &arena->entry, offsetof(struct arena_entry, next)) != 0)
			arena->heat = ARENA_HEAT;
		arena->entry = *entry;
		if (is_due || arena->heat)
			survey_arena(pools, memory, arena, is_due, search);
	}
	if (++pools->next_in_rotation >= count)
		pools->next_in_rotation = 0;
	return true;
}

/* Those of the sizes that have no more than so many pools. */
static uint64_t keep_scarce(const struct cpython_pools *pools, uint64_t sizes, size_t most)
{
	size_t counts[BLOCK_SIZES] = { 0 };

	for (EACH(arena, &pools->arenas))
		for (size_t i = 0; find_pool(pools, arena, i); i++)
			counts[arena->pools[i].size_class % BLOCK_SIZES]++;
	for (size_t i = 0; i < BLOCK_SIZES; i++)
		if (counts[i] > most)
			sizes &= ~(1ULL << i);
	return sizes;
}

/* A pool that is full at each look may have had all its blocks replaced, with no sign of that. */
static void try_sizes(struct cpython_pools *pools, struct vm_memory *memory, uint64_t sizes,
		      struct cpython_search *search)
{
	uint64_t address;

	for (EACH(arena, &pools->arenas))
		for (size_t i = 0; (address = find_pool(pools, arena, i)); i++)
			if (!arena->pools[i].heat && is_among(sizes, arena->pools[i].size_class) &&
			    search_pool(pools, memory, address, search))
				arena->pools[i].heat = POOL_HEAT;
}

/* Reads the pools of those sizes, and those that have held an instance lately. */
static void collect(struct cpython_pools *pools, struct vm_memory *memory, uint64_t sizes,
		    struct cpython_search *search)
{
	size_t counts[BLOCK_SIZES] = { 0 };
	uint64_t address;

	search->found.count = 0;
	for (EACH(arena, &pools->arenas)) {
		for (size_t i = 0; (address = find_pool(pools, arena, i)); i++) {
			struct known_pool *pool = &arena->pools[i];

			if (!pool->heat && !is_among(sizes, pool->size_class))
				continue;

			size_t found = search_pool(pools, memory, address, search);

			counts[pool->size_class % BLOCK_SIZES] += found;
			pool->heat = found ? POOL_HEAT : pool->heat - (pool->heat > 0);
		}
		arena->heat -= arena->heat > 0;
	}
	pools->common_sizes = 0;
	for (size_t i = 0; i < BLOCK_SIZES; i++)
		if (counts[i] > 1 + search->found.count / COMMON_SHARE)
			pools->common_sizes |= 1ULL << i;
}

bool cpython_pools_search(struct cpython_pools *pools, struct vm_memory *memory,
			  struct cpython_search *search)
{
	if (search->sizes & ~pools->sizes)
		pools->arenas.count = 0;
	pools->sizes |= search->sizes;
	if (!survey(pools, memory, search))
		return false;
	try_sizes(pools, memory,
		  keep_scarce(pools, search->sizes & ~pools->common_sizes, MOST_OF_OTHER_SIZE),
		  search);
	collect(pools, memory, keep_scarce(pools, pools->common_sizes, MOST_OF_COMMON_SIZE),
		search);
	return true;
}
