/*
 * The queue in which samples wait for the records that name them.
 *
 * A sample leaves once its process's files have been read past its time. Where that cannot be
 * known, it leaves after a bounded wait, or sooner if the queue has taken too much memory.
 */
#pragma once

#include "base/fifo.h"
#include "symbolize/resolver.h"
#include "symbolize/tracker.h"

/* A zeroed one is empty. */
struct hold {
	struct fifo memory;
	struct held_sample *first;
	struct held_sample *last;
	struct held_sample *unassigned; /* the first that has no process yet */
	size_t bytes;
	uint64_t received;
};

void hold_deinit(struct hold *hold);

/* Keeps a copy. */
void hold_add(struct hold *hold, const struct sample *sample);

/* Gives new samples their processes. The tracker must have had the events up to their time. */
void hold_assign(struct hold *hold, struct tracker *tracker);

bool hold_is_full(const struct hold *hold);

enum hold_urgency {
	HOLD_PATIENT,
	HOLD_HURRY, /* only evidence of missing records holds a sample back */
	HOLD_NOW,
};

/* Resolves the samples before `until` that need wait no longer, given files polled by `now`. */
void hold_release(struct hold *hold, struct resolver *resolver, uint64_t until, uint64_t now,
		  enum hold_urgency urgency);

/* The time of the next sample to leave; UINT64_MAX if there is none. */
uint64_t hold_next_time(const struct hold *hold);

/* No sample, held or still to come, is older than this. */
uint64_t hold_horizon(const struct hold *hold, uint64_t now);
