#include "base/idmap.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/macros.h"

struct idmap_slot {
	uint64_t key;
	void *value;
};

void idmap_deinit(struct idmap *map)
{
	free(map->slots);
	*map = (struct idmap){ 0 };
}

/* The slot that holds `key`, or the free one where it belongs. */
static struct idmap_slot *find(const struct idmap *map, uint64_t key)
{
	size_t mask = map->slot_count - 1;
	size_t index = (key * 0x9e3779b97f4a7c15 >> 32) & mask;

	while (map->slots[index].value && map->slots[index].key != key)
		index = (index + 1) & mask;
	return &map->slots[index];
}

void *idmap_get(const struct idmap *map, uint64_t key)
{
	return map->count ? find(map, key)->value : NULL;
}

static void grow(struct idmap *map)
{
	struct idmap old = *map;

	map->slot_count = MAX(old.slot_count * 2, 16);
	map->slots = alloc_zeroed(map->slot_count, sizeof(*map->slots));
	for (size_t i = 0; i < old.slot_count; i++)
		if (old.slots[i].value)
			*find(map, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

void idmap_set(struct idmap *map, uint64_t key, void *value)
{
	if (map->count * 2 >= map->slot_count)
		grow(map);

	struct idmap_slot *slot = find(map, key);

	map->count += !slot->value;
	*slot = (struct idmap_slot){ key, value };
}

void idmap_remove(struct idmap *map, uint64_t key)
{
	if (!idmap_get(map, key))
		return;

	size_t mask = map->slot_count - 1, index = (size_t)(find(map, key) - map->slots);

	map->slots[index].value = NULL;
	map->count--;
	/* Later entries of the run may have probed past the new hole. */
	for (index = (index + 1) & mask; map->slots[index].value; index = (index + 1) & mask) {
		struct idmap_slot moved = map->slots[index];

		map->slots[index].value = NULL;
		*find(map, moved.key) = moved;
	}
}

bool idmap_next(const struct idmap *map, struct idmap_entry *entry)
{
	while (entry->next_slot < map->slot_count) {
		const struct idmap_slot *slot = &map->slots[entry->next_slot++];

		entry->key = slot->key;
		entry->value = slot->value;
		if (slot->value)
			return true;
	}
	return false;
}
