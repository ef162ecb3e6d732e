/*
 * Finding out what HotSpot knows about a piece of its own code.
 *
 * JVMTI does not give frame sizes. The tables that libjvm exports for debuggers give the layout of
 * its code cache, from which they can be read.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Offsets of fields, and sizes of types. */
struct code_cache {
	bool is_known;
	const char *const
		*heaps; /* the address of the pointer to an array of them, or to the one */
	bool has_one_heap;
	ptrdiff_t array_length;
	ptrdiff_t array_data;
	ptrdiff_t heap_memory;
	ptrdiff_t heap_segment_map;
	ptrdiff_t heap_segment_shift;
	ptrdiff_t space_low;
	ptrdiff_t space_high;
	ptrdiff_t block_size;
	ptrdiff_t blob_frame_size;
	ptrdiff_t method_level;
	const char *top_tier;
};

struct blob {
	size_t frame_size; /* in bytes, with the return address; 0 if none, or unknown */
	const char *tier;  /* or NULL */
};

/* `in_jvm` is any address inside libjvm. On a JVM that is not HotSpot, nothing is ever found. */
void code_cache_init(struct code_cache *cache, const void *in_jvm);

/* The blob must not be freed meanwhile, which holds during a JVMTI event about it. */
struct blob code_cache_find(const struct code_cache *cache, const void *code, bool is_method);
