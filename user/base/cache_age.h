/*
 * When to empty a cache whose entries can all be learnt again, at no cost to its lookups.
 *
 * What it learns in its first seconds is taken for its working set. Once it has grown to several
 * times that, or has grown old, most of it is stale.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A zeroed one is that of a cache that has just been emptied. */
struct cache_age {
	uint64_t started;
	size_t working_set;
};

/* Ask before each use of the cache. */
bool cache_age_is_stale(struct cache_age *age, size_t entries, uint64_t now);
