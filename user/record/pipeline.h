/* The path of a sample, from the kernel through the hold and the resolver into a profile. */
#pragma once

#include "record/hold.h"
#include "sampler/sampler.h"

struct pipeline {
	struct clock clock;
	struct sampler *sampler;
	struct tracker tracker;
	struct hold hold;
	struct resolver resolver;
	uint64_t next_tick;   /* when pipeline_run() has work, whatever the kernel says */
	uint64_t quiet_until; /* other processes' events have been waking us for nothing */
	uint64_t gate;	      /* samples from this time on are held, for the next profile */
	bool had_own_event;
};

/* It must not move afterwards. On failure there is nothing to deinitialise. */
bool pipeline_init(struct pipeline *pipeline, const struct sampler_options *sampling,
		   const struct resolver_options *resolving, struct profile *profile,
		   struct error *error);
void pipeline_deinit(struct pipeline *pipeline);

static inline uint64_t pipeline_now(const struct pipeline *pipeline)
{
	return clock_now(&pipeline->clock);
}

/* Reads the files of the processes attached so far, so that no sample must wait for history. */
void pipeline_catch_up(struct pipeline *pipeline);

/* Sleeps until there is work, until `fd` is readable, or until `deadline`; then does the work. */
void pipeline_run(struct pipeline *pipeline, int fd, uint64_t deadline);

/*
 * Resolves every sample from before the gate, which must be in the past. Waits until `deadline`
 * for records that are known to be missing.
 */
void pipeline_drain(struct pipeline *pipeline, uint64_t deadline);

/* Stops sampling, and resolves every sample that was taken. */
void pipeline_finish(struct pipeline *pipeline);
