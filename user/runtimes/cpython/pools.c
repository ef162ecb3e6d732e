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
/* An object follows the collector's two words, and perhaps two more for its dict. */
#define SMALL_PREFIX 16
#define LARGE_PREFIX 32
/* For how many searches a pool is read after it has last changed, or held an instance. */
#define CHANGED_HEAT 4
#define HOLDING_HEAT 255
#define ARENAS_IN_ROTATION 2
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

struct cpython_arena {
	struct arena_entry entry; /* as it was when its pools were last read */
	bool is_read;
	uint16_t hashes[MOST_POOLS]; /* of their headers */
	uint8_t heats[MOST_POOLS];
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

void cpython_search_add_size(struct cpython_search *search, uint64_t size)
{
	for (uint64_t prefix = SMALL_PREFIX; prefix <= LARGE_PREFIX; prefix += BLOCK_STEP)
		if (size <= LARGEST_BLOCK - prefix)
			search->sizes |= 1ULL << (size + prefix - 1) / BLOCK_STEP;
}

/* Returns whether it has found any. An object starts with its count of references and its type. */
static bool search_pool(struct vm_memory *memory, uint64_t pool, const struct pool_header *header,
			struct cpython_search *search)
{
	uint64_t words[LARGEST_POOL / 8];
	size_t block_size = (header->size_class + 1UL) * BLOCK_STEP, before = search->found.count;
	size_t end = vm_read_some(memory, pool, words, MIN((size_t)header->end, sizeof(words)));

	for (size_t block = sizeof(*header); block + block_size <= end; block += block_size)
		for (size_t prefix = SMALL_PREFIX; prefix <= LARGE_PREFIX && prefix < block_size;
		     prefix += BLOCK_STEP) {
			const uint64_t *object = &words[(block + prefix) / 8];
			uint32_t references = (uint32_t)object[0];

			if (references && references < MOST_FOUND &&
			    cpython_addresses_have(&search->types, object[1]) &&
			    search->found.count < MOST_FOUND)
				*array_add(&search->found) = pool + block + prefix;
		}
	return search->found.count > before;
}

enum thoroughness {
	HOT_POOLS,
	CHANGED_POOLS,
	ALL_POOLS,
};

static void search_arena(struct cpython_pools *pools, struct vm_memory *memory, size_t index,
			 enum thoroughness thoroughness, struct cpython_search *search)
{
	struct cpython_arena *arena = &pools->arenas.items[index];
	uint64_t pool = ALIGN_UP(arena->entry.address, pools->pool_size);

	for (size_t i = 0; i < MOST_POOLS && pool && pool < arena->entry.end;
	     i++, pool += pools->pool_size) {
		struct pool_header header;

		if ((thoroughness == HOT_POOLS && !arena->heats[i]) ||
		    !vm_read(memory, pool, &header, sizeof(header)) || header.arena != index)
			continue;

		uint16_t hash = (uint16_t)intern_hash(&header, sizeof(header));
		bool is_wanted = header.size_class < LARGEST_BLOCK / BLOCK_STEP &&
				 search->sizes >> header.size_class & 1;

		if (is_wanted && arena->is_read && hash != arena->hashes[i])
			arena->heats[i] = MAX(arena->heats[i], CHANGED_HEAT);
		arena->hashes[i] = hash;
		if (is_wanted && header.used_blocks &&
		    (arena->heats[i] || thoroughness == ALL_POOLS) &&
		    search_pool(memory, pool, &header, search))
			arena->heats[i] = HOLDING_HEAT;
		else if (arena->heats[i])
			arena->heats[i]--;
	}
	arena->is_read = true;
}

bool cpython_pools_search(struct cpython_pools *pools, struct vm_memory *memory,
			  struct cpython_search *search)
{
	uint64_t table = vm_read_word(memory, pools->variable);
	struct arena_entry entries[64];
	size_t count = 0, new_arenas = 0;

	if (search->sizes & ~pools->sizes)
		pools->arenas.count = 0;
	pools->sizes |= search->sizes;
	for (size_t read = 0; count < MOST_ARENAS; count++) {
		const struct arena_entry *entry = &entries[count % ARRAY_SIZE(entries)];

		if (entry == entries)
			read = vm_read_some(memory, table + count * sizeof(*entry), entries,
					    sizeof(entries)) /
			       sizeof(*entry);
		if (entry >= entries + read || !is_entry(entry))
			break;

		struct cpython_arena *arena = array_at(&pools->arenas, count);
		bool has_changed = memcmp(entry, &arena->entry, offsetof(struct arena_entry, next));
		bool is_due =
			!arena->is_read || count - pools->next_in_rotation < ARENAS_IN_ROTATION;

		if (!arena->is_read && ++new_arenas > MOST_NEW_ARENAS)
			return false;
		arena->entry = *entry;
		search_arena(pools, memory, count,
			     is_due	   ? ALL_POOLS
			     : has_changed ? CHANGED_POOLS
					   : HOT_POOLS,
			     search);
	}
	pools->next_in_rotation += ARENAS_IN_ROTATION;
	if (pools->next_in_rotation >= count)
		pools->next_in_rotation = 0;
	return true;
}
