/*
 * When a profile's samples were taken, and in which threads.
 *
 * A span is some samples of one stack in one lane, spread evenly over a stretch of time. A lane is
 * a thread, or where threads are unknown a process. Times are nanoseconds since 1970.
 *
 * At first a span is one unbroken run of samples, so that their order is known. Once there are too
 * many, spans that are near in time are merged, and in the end so are the quietest lanes.
 */
#pragma once

#include <stdbool.h>

#include "base/intern.h"

/* There is room for this many spans, or for two for each stack if that is more. */
#define ACTIVITY_SPANS 500000
#define ACTIVITY_LANES 4096
/* The lane of the threads that have none of their own. */
#define ACTIVITY_OTHERS 0

struct activity_span {
	uint64_t start;
	uint64_t end;
	uint64_t samples;
	uint32_t stack;
	uint16_t lane;
	bool is_waiting;
};

struct activity_lane {
	uint64_t samples;
	uint64_t events;  /* its running samples and its waits, however long */
	size_t last_span; /* plus one; 0 if it is not to be extended */
	bool is_merged;	  /* into ACTIVITY_OTHERS */
};

struct activity {
	ARRAY(struct activity_span) spans;
	ARRAY(struct activity_lane) lanes;
	struct intern lane_names; /* numbered as the lanes are */
	uint32_t stacks;	  /* one more than the highest in a span */
	uint64_t grain;		  /* spans that are this near have been merged */
	bool is_recorded;	  /* its spans come from samples, and not from whole windows */
};

struct activity *activity_create(void);
/* Takes NULL too. */
void activity_destroy(struct activity *activity);

uint16_t activity_add_lane(struct activity *activity, const char *name);

static inline const char *activity_lane_name(const struct activity *activity, uint32_t lane)
{
	return intern_data(&activity->lane_names, lane);
}

void activity_add(struct activity *activity, struct activity_span span);
/* For a sample: it joins its lane's last span if it continues that. */
void activity_extend(struct activity *activity, struct activity_span span);

#define ACTIVITY_NO_STACK UINT32_MAX

/* `stacks` gives each stack of `from` its number in `to`, or ACTIVITY_NO_STACK to leave it out. */
void activity_add_all(struct activity *to, const struct activity *from, const uint32_t *stacks);

/* Its `start` and `end` are the earliest and the latest, and `samples` is the sum. */
struct activity_span activity_extent(const struct activity *activity);

/* Every lane that has samples, the busiest first. The caller frees it. */
uint32_t *activity_rank_lanes(const struct activity *activity, size_t *count);

/* Merges until there are at most so many lanes and spans, and `grain` is at least as given. */
void activity_coarsen(struct activity *activity, size_t lanes, size_t spans, uint64_t grain);
