/* A hash table from an integer, such as a pid, to a non-null pointer. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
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

struct idmap_entry {
	size_t next_slot;
	uint64_t key;
	void *value;
};

/* Moves `entry`, which starts as zeros, to the next one. Fails after the last. */
bool idmap_next(const struct idmap *map, struct idmap_entry *entry);
