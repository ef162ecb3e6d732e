/*
 * Cutting a recording into windows that leave no gap.
 *
 * A sample belongs to a window by its own time. The pipeline's gate is the open window's end, and
 * holds later samples back until that window has been closed. A window is then a copy of what the
 * recording's profile has gained.
 */
#pragma once

#include "export/window_writer.h"
#include "record/pipeline.h"
#include "record/profile_sink.h"
#include "view/unnamed_leaves.h"

struct windows_options {
	uint64_t interval; /* 0 for no windows */
	struct window_writer *writer;
	bool keeps_stacks; /* in the sink's profile, which otherwise keeps only the totals */
};

/* Zero it, then set the first two members. */
struct windows {
	struct windows_options options;
	struct profile_sink *sink;
	ARRAY(uint64_t) closed; /* for each of its stacks, the samples that are in closed windows */
	struct cache_age age;	/* of its names */
	struct unnamed_leaves unnamed; /* in the closed windows */
	uint64_t start;		       /* of the open window */
	uint64_t wall_offset;
	uint64_t dropped_tasks; /* their samples, in the closed windows */
};

void windows_deinit(struct windows *windows);

/* Opens the first window. The profile gives every window its subject and its rate. */
void windows_start(struct windows *windows, struct pipeline *pipeline, uint64_t now);

/* Closes the windows that ended before `time`. */
void windows_advance(struct windows *windows, struct pipeline *pipeline, uint64_t time);

/* Closes the last window, whose samples must all have been resolved, at `end`. */
void windows_finish(struct windows *windows, struct pipeline *pipeline, uint64_t end);
