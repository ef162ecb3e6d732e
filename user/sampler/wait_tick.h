/* One tick of the sampling of waiting threads: a run of the task iterator, and its samples. */
#pragma once

#include "base/error.h"
#include "sampler/wait_weights.h"

/* What the BPF object has for this. The descriptors are borrowed. */
struct wait_tick_options {
	int program;
	int board;
	int targets; /* the map of them; -1 in a scope */
	const __u64 *target_changes;
	uint64_t cgroup;
	struct sampler_settings settings;
};

/* Gets each sample. Returns whether it had room for it. */
typedef bool wait_sample_handler(const struct sample *sample, bool is_urgent, void *context);

struct wait_tick {
	struct wait_tick_options options;
	struct wait_weights weights;
	wait_sample_handler *handler;
	void *context;

	struct waiting_board *board;
	int all_tasks;		 /* the iterator's link */
	ARRAY(uint32_t) targets; /* one more than a few, if there are many */
	uint64_t listed_changes; /* the count of changes that those are as of */
	struct thread_status *statuses;
	uint64_t now;	 /* the latest time that a sample of this tick has had */
	uint64_t missed; /* samples, for the caller to take */

	/* The latest description that was worth a sample, until its thread's status is read. */
	struct thread_status described;
	struct sample *sample;
	uint32_t kernel_size; /* of that sample's data */
	bool is_urgent;

	int memory; /* of the process `memory_pid`, for the length of a tick */
	uint32_t memory_pid;
	bool warned_forbidden;
};

/* Even after a failure it must be deinitialised. */
bool wait_tick_init(struct wait_tick *tick, const struct wait_tick_options *options,
		    struct error *error);
void wait_tick_deinit(struct wait_tick *tick);

/* Runs the latest tick that is due at `now` and before `end`. It can block on a target's memory. */
void wait_tick_run(struct wait_tick *tick, uint64_t now, uint64_t end);
