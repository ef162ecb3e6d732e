/*
 * What a reader has read. Everything in a cache can be read again, so it is only ever emptied
 * whole.
 *
 * A key is some bytes and a kind, which is any number that the reader gives it. Kind 0 is taken.
 */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/idmap.h"
#include "base/intern.h"
#include "base/macros.h"

/* The item follows the key. */
struct keyed_item {
	struct keyed_item *older; /* with the same hash */
	uint32_t kind;
	uint32_t key_size;
	char key[];
};

/* A zeroed one is empty. */
struct vm_cache {
	struct arena arena;
	struct idmap items; /* by the hashes of their keys */
	size_t charged;	    /* to the budget of all readers */
};

/* It can be used again afterwards. */
void vm_cache_deinit(struct vm_cache *cache);

/* Returns the newest item with that key, or NULL. */
static inline void *vm_cache_find(const struct vm_cache *cache, unsigned kind, const void *key,
				  size_t key_size)
{
	struct keyed_item *found = idmap_get(&cache->items, intern_hash(key, key_size));

	while (found && (found->kind != kind || found->key_size != key_size ||
			 memcmp(found->key, key, key_size) != 0))
		found = found->older;
	return found ? found->key + ALIGN_UP(key_size, 8) : NULL;
}

/* Returns a copy of the item, which never moves. */
void *vm_cache_add(struct vm_cache *cache, unsigned kind, const void *key, size_t key_size,
		   const void *item, size_t size);

/* Moves an array's items into the cache. It must then be neither grown nor freed. */
#define vm_cache_keep(cache, array)                                                 \
	({                                                                          \
		void *kept_ = arena_copy(&(cache)->arena, (array)->items,           \
					 (array)->count * sizeof(*(array)->items)); \
                                                                                    \
		free((array)->items);                                               \
		(array)->items = kept_;                                             \
	})
