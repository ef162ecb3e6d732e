/*
 * The C++ objects of one isolate that lead to the pages of its heap.
 *
 * No symbol describes them, and they differ with the machine and the build, so each is found by
 * its shape.
 */
#pragma once

#include "runtimes/v8/heap.h"
#include "unwind/stack_copy.h"

#define V8_MOST_MARKS 8

/* Addresses, unless they are said to be offsets. */
struct v8_isolate {
	struct v8_heap *heap;
	uint64_t address;
	uint64_t script_list; /* of the pointer to it */
	uint64_t state;	      /* of the number that says what its thread is doing */
	uint64_t collector;   /* V8's Heap */
	uint64_t free_map;    /* a pointer */
	uint64_t top;	      /* of the pointer to where the next young object goes; or 0 */
	uint64_t marks[V8_MOST_MARKS]; /* of other pointers into the young generation */
	size_t mark_count;
	/* Offsets in a page's record. */
	uint32_t page_end, page_collector, page_links;
	struct {
		uint64_t map;
		bool is_generator;
	} maps[256]; /* by hash, until the next collection */
};

/* What V8 keeps about a page. */
struct v8_page_record {
	uint64_t address, end;
	uint64_t next, previous; /* records; or 0 */
	uint32_t counts;	 /* a hash of those of its bytes */
};

/* For a thread that is in none of the language's frames. Returns its root register's value, or 0.
 */
uint64_t v8_isolate_find_root(struct v8_heap *heap, const struct sample *sample);

/* `list` is from the root to the list of scripts. Fails if something has an unusual shape. */
bool v8_isolate_init(struct v8_isolate *isolate, struct v8_heap *heap, uint64_t root,
		     uint32_t list);

bool v8_isolate_is_at(struct v8_heap *heap, uint64_t root);
bool v8_isolate_is_collecting(struct v8_isolate *isolate);

static inline uint64_t v8_isolate_microtask_slot(const struct v8_isolate *isolate)
{
	return isolate->script_list + (uint64_t)isolate->heap->layout->microtask_after_scripts;
}

bool v8_isolate_read_page(struct v8_isolate *isolate, uint64_t record, struct v8_page_record *out);

/* These two return a record, or 0. */
uint64_t v8_isolate_find_old_page(struct v8_isolate *isolate);
uint64_t v8_isolate_find_young_page(struct v8_isolate *isolate, uint64_t address);

/* Where the young objects end. The first is 0 until the program allocates after a collection. */
uint64_t v8_isolate_allocation_top(struct v8_isolate *isolate);
uint64_t v8_isolate_survivors_end(struct v8_isolate *isolate);
