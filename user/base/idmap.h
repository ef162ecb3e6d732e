/* A hash table from an integer, such as a pid, to a non-null pointer. A zeroed one is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct idmap {
	struct idmap_slot *slots;
	size_t slot_count;
	size_t count;
};

void idmap_deinit(struct idmap *map);
void *idmap_get(const struct idmap *map, uint64_t key);
void idmap_set(struct idmap *map, uint64_t key, void *value);
void idmap_remove(struct idmap *map, uint64_t key);
