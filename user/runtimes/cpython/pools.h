/*
 * Finding the instances of a few classes in the pools of Python's allocator, pymalloc.
 *
 * An arena is divided into pools, and each pool into blocks of one size. Reading them all at every
 * look would take too long. So a search first surveys the arenas that have changed lately, and one
 * more in rotation. It then reads the pools that are likely to hold an instance. That part is brief
 * and comes last, so that what it finds is fresh.
 */
#pragma once

#include "runtimes/cpython/addresses.h"
#include "vm/memory.h"

/* A zeroed one is empty. */
struct cpython_pools {
	/* The caller sets these two. */
	uint64_t pool_size;
	uint64_t anchor; /* any lasting object in a pool */

	uint64_t variable; /* the address of the pointer to the table of arenas */
	ARRAY(struct cpython_arena) arenas;
	size_t next_in_rotation;
	uint64_t sizes; /* that have been sought */
	uint64_t common_sizes;
};

struct cpython_sought {
	uint64_t type;
	uint64_t size; /* of its instances */
};

/* A zeroed one is empty. */
struct cpython_search {
	ARRAY(struct cpython_sought) types;
	uint64_t sizes; /* a bit for each size of block that an instance may be in */
	struct cpython_addresses found;
};

void cpython_pools_deinit(struct cpython_pools *pools);

bool cpython_pools_are_found(const struct cpython_pools *pools, struct vm_memory *memory);

/* Looks among those variables for one that points to the table of arenas. */
bool cpython_pools_find(struct cpython_pools *pools, struct vm_memory *memory, uint64_t start,
			uint64_t size);

void cpython_search_add_type(struct cpython_search *search, uint64_t type, uint64_t size);
void cpython_search_deinit(struct cpython_search *search);

/* Fails until it has been through the whole heap, which takes a few calls if that is large. */
bool cpython_pools_search(struct cpython_pools *pools, struct vm_memory *memory,
			  struct cpython_search *search);
