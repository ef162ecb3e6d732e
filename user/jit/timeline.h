/*
 * An interval tree over address and time.
 *
 * Each range says: from this time on, these addresses hold this item. The item at (address,
 * time) is that of the newest range at or before that time that covers the address; among equal
 * times, the one added last. If there is none, it is that of the earliest later range, because
 * runtimes describe old code with current times.
 *
 * Ranges can be added in any order. Once the owner promises not to ask about times before a
 * horizon, whatever was superseded by then is dropped, so memory follows the code that is alive
 * and not the length of the run.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"
#include "jit/changes.h"

/* Embedded in whatever a timeline holds. One item can be in many ranges and many timelines. */
struct timeline_item {
	uint32_t references;
};

struct timeline_range {
	uint64_t start;
	uint64_t end;
	uint64_t since;
	struct timeline_item *item; /* NULL ends what was there, and puts nothing in its place */
	uint32_t order;		    /* of adding; wraps */
	bool reused;		    /* it overlapped another range when it was added */
};

/* The weight of several timelines together. Keeping to the limit is up to their owners. */
struct timeline_total {
	size_t weight;
	size_t limit;
};

/* Where the owner of a timeline keeps ranges that overlap no other, until they are needed. */
struct timeline_reserve {
	/* Calls timeline_restore() for each of them that overlaps [start, end). */
	void (*release)(struct timeline_reserve *reserve, uint64_t start, uint64_t end);
};

struct timeline {
	void (*destroy)(struct timeline_item *item);
	/* These two are optional. Set them while the timeline is empty. `item` may be NULL. */
	size_t (*weigh)(const struct timeline_item *item);
	struct timeline_total *total;
	size_t weight;			   /* summed over the ranges */
	struct changes *changes;	   /* optional */
	struct timeline_reserve *reserve;  /* optional */
	ARRAY(struct timeline_node) nodes; /* node 0 stands for "none" */
	uint32_t root;
	uint32_t free_list;
	uint32_t next_order;
	size_t count; /* of ranges, but for those in the reserve */
	uint64_t horizon;
	ARRAY(struct timeline_range) unsettled; /* a queue: ranges that supersede others */
	size_t settled;				/* the queue's head */
	ARRAY(uint64_t) pins;
};

/* `destroy` is called when an item leaves its last range. */
void timeline_init(struct timeline *timeline, void (*destroy)(struct timeline_item *item));
void timeline_deinit(struct timeline *timeline);

/* Requires start < end. */
void timeline_add(struct timeline *timeline, uint64_t start, uint64_t end, uint64_t since,
		  struct timeline_item *item);

/* As timeline_add(), for a range that is to go in the reserve. Fails if it overlaps any. */
bool timeline_hold(struct timeline *timeline, uint64_t start, uint64_t end, uint64_t since);
void timeline_restore(struct timeline *timeline, uint64_t start, uint64_t end, uint64_t since,
		      struct timeline_item *item);

/* Adds to the weight, for what the reserve takes. */
void timeline_charge(struct timeline *timeline, int64_t weight);

/* Returns the range that holds (address, time), or one with no item if there is no answer. */
struct timeline_range timeline_find(const struct timeline *timeline, uint64_t address,
				    uint64_t time);

/* As timeline_find(), but never takes a later range. */
struct timeline_range timeline_find_past(const struct timeline *timeline, uint64_t address,
					 uint64_t time);

/* No tree whose nodes can be numbered is higher. */
#define TIMELINE_MAX_HEIGHT 46

struct timeline_walk {
	struct timeline_range range; /* as timeline_next() has found it */
	const struct timeline *timeline;
	uint64_t start, end, time;
	unsigned depth;
	/* The nodes that are still to be visited, each before its right side. */
	struct {
		uint32_t index;
		uint64_t high; /* no range on that side starts above this */
	} pending[TIMELINE_MAX_HEIGHT];
};

/*
 * Starts a walk, in address order, through the ranges that overlap [start, end) and began by
 * `time`, and returns it. The timeline must not change meanwhile.
 */
struct timeline_walk *timeline_start_walk(struct timeline_walk *walk,
					  const struct timeline *timeline, uint64_t start,
					  uint64_t end, uint64_t time);
bool timeline_next(struct timeline_walk *walk);

/* In `for (EACH_RANGE(walk, timeline, start, end, time))`, `walk.range` is each in turn. */
#define EACH_RANGE(walk, ...)                                                            \
	struct timeline_walk walk, *walk##_ = timeline_start_walk(&(walk), __VA_ARGS__); \
	timeline_next(walk##_);

/* Tells whether any range overlaps [start, end) in one descent, however many do. */
bool timeline_is_occupied(const struct timeline *timeline, uint64_t start, uint64_t end);

/* Fills an empty timeline with what `source` held at `time`. */
void timeline_copy(struct timeline *timeline, const struct timeline *source, uint64_t time);

void timeline_advance(struct timeline *timeline, uint64_t horizon);

/* Keeps one time answerable behind the horizon: the moment of a fork. */
void timeline_pin(struct timeline *timeline, uint64_t time);
void timeline_unpin(struct timeline *timeline, uint64_t time);
