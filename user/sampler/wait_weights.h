/*
 * How many ticks each status of a waiting thread stands for, and whether its stack is known.
 *
 * A sleeping thread gets a tick for each tick. A runnable one gets the time that the scheduler says
 * it has waited: whichever thread has just given us its CPU looks runnable too, but has not waited.
 */
#pragma once

#include <stdbool.h>

#include "base/array.h"
#include "base/idmap.h"
#include "sampler/sample.h"
#include "waiting_abi.h"

struct tracked_thread {
	uint64_t start_time;
	uint32_t tid;
	uint32_t mark;	     /* of the wait whose stack was last sent; or 0 */
	uint64_t tick;	     /* of its last status */
	uint64_t counted;    /* of its run delay */
	uint64_t first_sent; /* when that stack was first sent, and when it is to be sent again */
	uint64_t send_by;
};

/* Zero it, then set the first two members. */
struct wait_weights {
	uint64_t started;
	uint64_t period;
	uint64_t tick;	   /* counts periods since the start, from 1 */
	uint64_t previous; /* the tick that ran before it */
	uint64_t overdue;  /* how long after the end of the recording it runs */
	uint64_t swept;
	ARRAY(struct tracked_thread *) threads;
	struct idmap by_tid;
};

struct wait_weight {
	uint32_t ticks;
	uint32_t missed; /* ticks that came too late to say where the thread was */
	bool is_repeat;
};

void wait_weights_deinit(struct wait_weights *weights);

/* Begins the latest tick that is due at `now` and before `end`. Forgets threads that have gone. */
void wait_weights_begin_tick(struct wait_weights *weights, uint64_t now, uint64_t end);

/* Returns the ticks that were missed, since the previous one, by waiting threads that are gone. */
uint64_t wait_weights_end_tick(const struct wait_weights *weights);

/*
 * When the next tick is due. Its place in its period moves to and fro: in step with a CPU's own
 * ticks, they could find us at work every time, and never the target.
 */
uint64_t wait_weights_next_due(const struct wait_weights *weights);

/* The middle of the tick's period. */
static inline uint64_t wait_weights_time(const struct wait_weights *weights, uint64_t tick)
{
	return weights->started + tick * weights->period - weights->period / 2;
}

struct tracked_thread *wait_weights_find(struct wait_weights *weights,
					 const struct thread_status *status);

struct wait_weight wait_weights_weigh(const struct wait_weights *weights,
				      const struct tracked_thread *thread,
				      const struct thread_status *status);

/* Notes that the status has been weighed, and that any sample of it has been sent. */
void wait_weights_count(const struct wait_weights *weights, struct tracked_thread *thread,
			const struct thread_status *status, struct wait_weight weight);

/* The thread's stack is to be sent again, even if it has not moved. */
static inline void wait_weights_forget_stack(struct tracked_thread *thread)
{
	thread->mark = 0;
}

/* The mark that spares the thread a description at the next tick; 0 if it needs one. */
uint32_t wait_weights_next_mark(const struct wait_weights *weights,
				const struct tracked_thread *thread);
