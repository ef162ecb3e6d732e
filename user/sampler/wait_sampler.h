/*
 * The thread that samples waiting threads, and the samples that it keeps for the loop.
 *
 * It has a thread of its own because it must keep time, and because reading a target can block.
 */
#pragma once

#include "base/clock.h"
#include "sampler/wait_tick.h"

struct wait_sampler *wait_sampler_create(const struct wait_tick_options *options, uint64_t period,
					 struct error *error);
/* Takes NULL too. */
void wait_sampler_destroy(struct wait_sampler *sampler);

/* It ticks from now until `end`, or until it is stopped. */
void wait_sampler_start(struct wait_sampler *sampler, uint64_t end);
/* Waits a little for a tick that is due, so that the ticks up to the end are all accounted for. */
void wait_sampler_stop(struct wait_sampler *sampler);

/* Readable once there is an urgent sample, or many. */
int wait_sampler_fd(const struct wait_sampler *sampler);

/* Makes the samples so far ready to be handed over. Returns how many were dropped meanwhile. */
uint64_t wait_sampler_collect(struct wait_sampler *sampler);

/* Hands over, in order, the collected samples from up to `until`. */
void wait_sampler_hand_over(struct wait_sampler *sampler, uint64_t until, sample_handler *handler,
			    void *context);
