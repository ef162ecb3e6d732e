#include "base/intern.h"

#include "base/macros.h"

void intern_deinit(struct intern *set)
{
	arena_deinit(&set->arena);
	free(set->entries.items);
	free(set->slots);
	*set = (struct intern){ 0 };
}

/* A number needs only an index's bits. The rest spare most probes a look at the entry. */
static uint32_t slot_value(const struct intern *set, uint32_t id, uint32_t hash)
{
	return (hash & ~(uint32_t)(set->slot_count - 1)) | (id + 1);
}

/* Gives INTERN_NONE for a free slot. */
static uint32_t slot_id(const struct intern *set, uint32_t value)
{
	return (value & (uint32_t)(set->slot_count - 1)) - 1;
}

static void grow_slots(struct intern *set)
{
	free(set->slots);
	set->slot_count = MAX(set->slot_count * 2, 64);
	set->slots = alloc_zeroed(set->slot_count, sizeof(*set->slots));

	size_t mask = set->slot_count - 1;

	for (uint32_t id = 0; id < set->entries.count; id++) {
		uint32_t hash = set->entries.items[id].hash;
		size_t slot = hash & mask;

		while (set->slots[slot])
			slot = (slot + 1) & mask;
		set->slots[slot] = slot_value(set, id, hash);
	}
}

/* The slot that holds the bytes, or the free one where they belong. */
static uint32_t *find_slot(const struct intern *set, const void *data, size_t size, uint32_t hash)
{
	size_t mask = set->slot_count - 1, slot = hash & mask;

	for (; set->slots[slot]; slot = (slot + 1) & mask) {
		uint32_t id = slot_id(set, set->slots[slot]);

		if (set->slots[slot] == slot_value(set, id, hash) && intern_size(set, id) == size &&
		    !memcmp(intern_data(set, id), data, size))
			break;
	}
	return &set->slots[slot];
}

uint32_t intern_find(const struct intern *set, const void *data, size_t size)
{
	return set->slots ? slot_id(set, *find_slot(set, data, size, intern_hash(data, size)))
			  : INTERN_NONE;
}

uint32_t intern_add(struct intern *set, const void *data, size_t size)
{
	if (set->entries.count * 2 >= set->slot_count)
		grow_slots(set);

	uint32_t hash = intern_hash(data, size), *slot = find_slot(set, data, size, hash);

	if (!*slot) {
		*slot = slot_value(set, intern_count(set), hash);
		*array_add(&set->entries) = (struct intern_entry){
			.data = arena_copy(&set->arena, data, size),
			.size = (uint32_t)size,
			.hash = hash,
		};
	}
	return slot_id(set, *slot);
}
