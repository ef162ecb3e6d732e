/*
 * Cutting a recording into windows that leave no gap.
 *
 * A sample belongs to a window by its own time. The pipeline's gate is the open window's end, and
 * holds later samples back until that window has been closed.
 */
#pragma once

#include "continuous/courier.h"
#include "record/pipeline.h"

struct windows {
	uint64_t interval;
	struct courier *courier;
	struct profile open; /* the resolver writes here */
	struct profile *total;
	bool keeps_stacks; /* in `total`, which otherwise gets only the counts */
	uint64_t start;	   /* of the open one */
	uint64_t wall_offset;
};

/* Opens the first. `total` gives every window its subject and its rate. */
void windows_start(struct windows *windows, struct pipeline *pipeline, uint64_t now);

/* Closes those that ended before `time`. */
void windows_advance(struct windows *windows, struct pipeline *pipeline, uint64_t time);

/* Closes the open one, whose samples must all have been resolved, at `end`. */
void windows_close(struct windows *windows, struct pipeline *pipeline, uint64_t end);
