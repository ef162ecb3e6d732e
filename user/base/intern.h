/*
 * A set of byte strings, each stored once and known by a number.
 *
 * Numbers count up from zero, so they can index an array of whatever goes with the strings.
 * Stored bytes never move, are aligned to 8 and end with an extra NUL. A zeroed set is empty.
 */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/arena.h"
#include "base/array.h"

struct intern_entry {
	const void *data;
	uint32_t size;
	uint32_t hash;
};

struct intern {
	ARRAY(struct intern_entry) entries;
	uint32_t *slots; /* each has an entry's number plus one, under its hash's high bits */
	size_t slot_count;
	struct arena arena;
};

void intern_deinit(struct intern *set);
uint32_t intern_add(struct intern *set, const void *data, size_t size);

#define INTERN_NONE UINT32_MAX

uint32_t intern_find(const struct intern *set, const void *data, size_t size);

static inline uint32_t intern_add_string(struct intern *set, const char *text)
{
	return intern_add(set, text, strlen(text));
}

static inline uint32_t intern_count(const struct intern *set)
{
	return (uint32_t)set->entries.count;
}

static inline const void *intern_data(const struct intern *set, uint32_t id)
{
	return set->entries.items[id].data;
}

static inline size_t intern_size(const struct intern *set, uint32_t id)
{
	return set->entries.items[id].size;
}

/* The same for the same bytes in every run. */
static inline uint64_t intern_mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

static inline uint32_t intern_hash(const void *data, size_t size)
{
	const char *bytes = data;
	uint64_t hash = size, word;

	for (; size >= sizeof(word); size -= sizeof(word), bytes += sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = intern_mix(hash, word);
	}
	for (word = 0; size > 0; size--)
		word = word << 8 | (uint8_t)bytes[size - 1];
	return (uint32_t)intern_mix(hash, word);
}
