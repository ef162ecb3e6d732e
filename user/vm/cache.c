#include "vm/cache.h"

#include "base/intern.h"
#include "base/macros.h"

/* The item follows the key. */
struct keyed_item {
	struct keyed_item *older; /* with the same hash */
	uint32_t kind;
	uint32_t key_size;
	char key[];
};

void vm_cache_deinit(struct vm_cache *cache)
{
	arena_deinit(&cache->arena);
	idmap_deinit(&cache->items);
}

void *vm_cache_find(const struct vm_cache *cache, unsigned kind, const void *key, size_t key_size)
{
	struct keyed_item *found = idmap_get(&cache->items, intern_hash(key, key_size));

	while (found && (found->kind != kind || found->key_size != key_size ||
			 memcmp(found->key, key, key_size) != 0))
		found = found->older;
	return found ? found->key + ALIGN_UP(key_size, 8) : NULL;
}

void *vm_cache_add(struct vm_cache *cache, unsigned kind, const void *key, size_t key_size,
		   const void *item, size_t size)
{
	struct keyed_item *added =
		arena_take(&cache->arena, sizeof(*added) + ALIGN_UP(key_size, 8) + size);
	uint32_t hash = intern_hash(key, key_size);

	*added = (struct keyed_item){ idmap_get(&cache->items, hash), kind, (uint32_t)key_size };
	memcpy(added->key, key, key_size);
	idmap_set(&cache->items, hash, added);
	return memcpy(added->key + ALIGN_UP(key_size, 8), item, size);
}
