#include "proc/timed_call.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/worker.h"

#define DEADLINE SECOND
#define SHORT_DEADLINE (2 * MILLISECOND)
/* Waiting gets one part in this of all time, after a first burst. */
#define SHARE 2
#define BURST (SHARE * 5 * SECOND)
#define MAX_OVERDUE 1024

static void *run(void *argument)
{
	struct timed_call *call = argument;

	call->run(call);
	return NULL;
}

/* Also discards the overdue calls that have returned. */
static bool is_blocked(struct timed_calls *calls, uint64_t blocker)
{
	bool found = false;
	size_t kept = 0;

	for (EACH_VALUE(call, &calls->overdue)) {
		if (!pthread_tryjoin_np(call->thread, NULL)) {
			call->discard(call);
			continue;
		}
		found |= call->blocker == blocker;
		calls->overdue.items[kept++] = call;
	}
	calls->overdue.count = kept;
	return found || kept >= MAX_OVERDUE;
}

enum timed_outcome timed_call_make(struct timed_calls *calls, struct timed_call *call)
{
	uint64_t start = worker_now();
	struct timespec deadline =
		clock_to_timespec(start + (calls->paid_until > start ? SHORT_DEADLINE : DEADLINE));

	if (is_blocked(calls, call->blocker) || pthread_create(&call->thread, NULL, run, call))
		return TIMED_REFUSED;

	bool is_overdue = pthread_clockjoin_np(call->thread, NULL, CLOCK_MONOTONIC, &deadline);

	calls->paid_until =
		MAX(calls->paid_until, clock_before(start, BURST)) + (worker_now() - start) * SHARE;
	if (is_overdue)
		*array_add(&calls->overdue) = call;
	return is_overdue ? TIMED_OVERDUE : TIMED_RETURNED;
}
