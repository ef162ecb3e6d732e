/*
 * Calls that may never return, each made in a thread of its own and waited for with a deadline.
 *
 * While a call is overdue, others with the same blocker fail at once. If the waits come to over
 * half of all time, the deadline shrinks to almost nothing, so slow answers cannot add up either.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

/* Embed it, with all that the call uses, in memory that `discard` frees. */
struct timed_call {
	void (*run)(struct timed_call *call);
	void (*discard)(struct timed_call *call); /* once an overdue call has returned */
	uint64_t blocker;
	pthread_t thread;
};

/* A zeroed one is ready. */
struct timed_calls {
	ARRAY(struct timed_call *) overdue;
	uint64_t paid_until; /* the waits so far have used up their share of time until then */
};

enum timed_outcome {
	TIMED_RETURNED,
	TIMED_REFUSED, /* it was not made */
	TIMED_OVERDUE, /* it is no longer the caller's */
};

enum timed_outcome timed_call_make(struct timed_calls *calls, struct timed_call *call);
