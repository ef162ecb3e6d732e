/* How jitprof itself is doing, as Prometheus text for node_exporter's textfile collector. */
#pragma once

#include <stdio.h>

#include "export/pusher.h"

struct metrics {
	uint64_t samples;
	uint64_t dropped_samples;
	double unnamed_share;	/* of the last window's frames */
	double truncated_share; /* of its stacks */
	uint64_t processes;
	uint64_t windows;
	uint64_t window_end; /* nanoseconds since 1970 */
	uint64_t store_failures;
	uint64_t unstored; /* windows that wait for room on the disk */
	uint64_t lost_windows;
	struct push_counts push;
};

/* `metrics` is a `struct metrics`. */
void metrics_write(FILE *out, const void *metrics);
