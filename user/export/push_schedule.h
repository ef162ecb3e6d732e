/*
 * Which request goes next, and when.
 *
 * One answer does not say whether the request or the server is at fault. So a request that fails
 * waits by itself, and those not yet tried go first. Only when many of those fail in a row is the
 * server taken to be down, and everything waits longer.
 */
#pragma once

#include "export/endpoint.h"
#include "export/push_queue.h"

/* Half of Pyroscope's default rate, before compression. */
#define PUSH_BYTES_PER_SECOND (2 * MIB)
#define PUSH_FAILURES_IN_OUTAGE 16
#define PUSH_MAX_OWN_FAILURES 10

/* A zeroed one lets a request go at once. Times are from worker_now(). */
struct push_schedule {
	uint64_t not_before; /* for the pace, or as the server asked */
	uint64_t next_first_try;
	uint64_t next_retry;
	uint64_t last_accepted;
	unsigned failures; /* of first tries, since then */
};

struct push_turn {
	struct unsent_window *window;
	size_t number; /* of the request, if the window is split */
	uint64_t time; /* UINT64_MAX if the queue is empty */
};

struct push_turn push_schedule_next(const struct push_schedule *schedule,
				    const struct push_queue *queue, uint64_t now);

/* Takes in the answer to a request of that plain size. Returns whether it is to be tried again. */
bool push_schedule_note(struct push_schedule *schedule, struct unsent_request *request, size_t size,
			const struct post_result *result, uint64_t now);

/* Ends the pauses that failures have caused, except one that the server asked for. */
void push_schedule_hurry(struct push_schedule *schedule, struct push_queue *queue);

/* Whether any request has failed and is still to be sent. */
bool push_schedule_has_retries(const struct push_queue *queue);
