/* A list of objects in the target. */
#pragma once

#include <stdint.h>

#include "base/array.h"

/* A zeroed one is empty. */
struct cpython_addresses {
	uint64_t *items;
	size_t count;
	size_t capacity;
};

static inline bool cpython_addresses_have(const struct cpython_addresses *addresses,
					  uint64_t wanted)
{
	for (EACH_VALUE(address, addresses))
		if (address == wanted)
			return true;
	return false;
}

static inline int cpython_compare_addresses(const void *a, const void *b)
{
	uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;

	return (first > second) - (first < second);
}

static inline void cpython_addresses_sort(struct cpython_addresses *addresses)
{
	array_sort(addresses, cpython_compare_addresses);
}
