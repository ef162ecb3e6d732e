#include "vm/cache.h"

void vm_cache_deinit(struct vm_cache *cache)
{
	arena_deinit(&cache->arena);
	idmap_deinit(&cache->items);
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
