/* The sink that counts samples by stack, in a profile, and in its activity if it has one. */
#pragma once

#include "symbolize/wait_table.h"

struct lane_key {
	uint32_t tid;
	uint32_t has_tasks; /* it is the lane of those that the thread has suspended */
	char name[16];
};

struct profile_sink {
	struct sample_sink sink;
	struct profile *profile;

	struct wait_table waits;
	uint64_t orphans; /* repeats of samples that never came */

	/* Where samples go in time; or NULL. Its stacks are the profile's. */
	struct activity *activity;
	uint64_t wall_offset; /* from the samples' clock to the activity's */
	struct lane_key last_thread;
	uint16_t last_lane;
};

/* It must not move afterwards. */
void profile_sink_init(struct profile_sink *sink, struct profile *profile);
void profile_sink_deinit(struct profile_sink *sink);

/* Drops the profile's stacks, and `with_names` its names too. Its header and its totals stay. */
void profile_sink_drop_stacks(struct profile_sink *sink, bool with_names);
