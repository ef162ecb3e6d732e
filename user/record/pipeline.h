/* The path of a sample, from the kernel through the queue and the resolver to the sinks. */
#pragma once

#include "proc/file_helper.h"
#include "record/sample_queue.h"
#include "record/task_sampler.h"
#include "symbolize/waits.h"

struct pipeline_options {
	struct sampler_options sampling;
	struct resolver_options resolving;
	const struct runtime *const *readable; /* as vm_table_init() takes them */
	struct vm_options reading;
};

/* The times that the loop was stopped or held up for long, and samples were dropped. */
struct absence {
	uint64_t span;
	uint64_t dropped;
};

struct pipeline {
	struct clock clock;
	struct file_helper file_helper;
	struct sampler *sampler;
	struct tracker tracker;
	struct vm_table vms;
	struct sample_queue queue;
	struct resolver resolver;
	struct waits waits;
	struct task_sampler tasks;
	ARRAY(struct sample_sink *) sinks;
	uint64_t next_tick;	/* when pipeline_turn() has work, whatever the kernel says */
	uint64_t next_look;	/* at the ring, for samples that do not wake us; or UINT64_MAX */
	uint64_t quiet_until;	/* other processes' events have been waking us for nothing */
	uint64_t gate;		/* samples from this time on stay queued, for the next window */
	uint64_t collected;	/* when the kernel's buffers were last read; or 0 */
	uint64_t overflowed;	/* the samples that had found no room by then */
	uint64_t last_activity; /* the time of the latest sample or event of our processes */
	struct absence absence;
	uint64_t descriptors_checked;
	bool had_own_event;
	bool warned_descriptors;
};

/* It names samples in the profile, and must not move. A failure leaves nothing to release. */
bool pipeline_init(struct pipeline *pipeline, const struct pipeline_options *options,
		   struct profile *profile, struct error *error);
void pipeline_deinit(struct pipeline *pipeline);

/* A sink gets each process's samples in order, but not the samples of different processes. */
void pipeline_add_sink(struct pipeline *pipeline, struct sample_sink *sink);

static inline uint64_t pipeline_now(const struct pipeline *pipeline)
{
	return clock_now(&pipeline->clock);
}

/* The samples that have been lost in any way. */
uint64_t pipeline_dropped(const struct pipeline *pipeline);

/* Reads the logs of the processes attached so far, for that long at most. */
void pipeline_read_logs(struct pipeline *pipeline, uint64_t patience);

/* Sleeps until there is work, until `fd` is readable, or until `deadline`; then does the work. */
void pipeline_turn(struct pipeline *pipeline, int fd, uint64_t deadline);

/*
 * Hands the sinks every sample from before the gate, which must be in the past. Waits until
 * `deadline` for records that are known to be missing.
 */
void pipeline_empty_queue(struct pipeline *pipeline, uint64_t deadline);

/* The same, and then has the sinks pass on what they have kept back. */
void pipeline_empty_queue_and_sinks(struct pipeline *pipeline, uint64_t deadline);

/* Call this before the profile's names are replaced. Fails if they are still needed. */
bool pipeline_forget_names(struct pipeline *pipeline);

void pipeline_stop_sampling(struct pipeline *pipeline);

/* Reads a little more of the logs. Returns how many bytes samples still wait for. */
uint64_t pipeline_read_backlog(struct pipeline *pipeline);

/* Stops sampling, and empties the queue and the sinks, even of what waits for a backlog. */
void pipeline_end(struct pipeline *pipeline);
