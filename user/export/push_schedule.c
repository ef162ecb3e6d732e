#include "export/push_schedule.h"

#include <sys/random.h>

#define FIRST_PAUSE (500 * MILLISECOND)
#define LONGEST_PAUSE (60 * SECOND)

/* Lengthened at random, so that a fleet does not come back all at once. */
static uint64_t pause_after(unsigned doublings)
{
	uint64_t span = MIN(FIRST_PAUSE << MIN(doublings, 16), LONGEST_PAUSE);
	uint8_t random = 0;

	(void)!getrandom(&random, sizeof(random), GRND_NONBLOCK);
	return span + span / 4 * random / UINT8_MAX;
}

static struct push_turn find_first_try(const struct push_queue *queue)
{
	for (EACH(window, &queue->windows)) {
		if (!window->is_split)
			return (struct push_turn){ .window = window };
		for (size_t n = 0; n < window->requests.count; n++)
			if (!window->requests.items[n].is_done &&
			    !window->requests.items[n].failures)
				return (struct push_turn){ .window = window, .number = n };
	}
	return (struct push_turn){ .time = UINT64_MAX };
}

static struct push_turn find_retry(const struct push_queue *queue)
{
	struct push_turn soonest = { .time = UINT64_MAX };

	for (EACH(window, &queue->windows)) {
		for (size_t n = 0; n < window->requests.count; n++) {
			const struct unsent_request *request = &window->requests.items[n];

			if (!request->is_done && request->failures &&
			    request->next_try < soonest.time)
				soonest = (struct push_turn){ window, n, request->next_try };
		}
	}
	return soonest;
}

struct push_turn push_schedule_next(const struct push_schedule *schedule,
				    const struct push_queue *queue, uint64_t now)
{
	struct push_turn first = find_first_try(queue), retry = find_retry(queue);
	uint64_t earliest = MAX(now, schedule->not_before);

	first.time = MAX(first.time, MAX(earliest, schedule->next_first_try));
	retry.time = MAX(retry.time, MAX(earliest, schedule->next_retry));
	return first.time <= retry.time ? first : retry;
}

static void note_failure(struct push_schedule *schedule, struct unsent_request *request,
			 enum post_verdict verdict, uint64_t now)
{
	bool is_first = !request->failures;
	bool has_been_passed = !is_first && schedule->last_accepted > request->last_try;

	schedule->failures += is_first;
	schedule->next_retry = now + pause_after(MAX(schedule->failures, PUSH_FAILURES_IN_OUTAGE) -
						 PUSH_FAILURES_IN_OUTAGE);
	if (is_first)
		schedule->next_first_try = schedule->next_retry;
	request->own_failures += verdict == POST_TRY_A_FEW_TIMES || has_been_passed;
	request->last_try = now;
	request->next_try = now + pause_after(request->failures++);
}

bool push_schedule_note(struct push_schedule *schedule, struct unsent_request *request, size_t size,
			const struct post_result *result, uint64_t now)
{
	uint64_t pace = size * SECOND / PUSH_BYTES_PER_SECOND;

	if (result->verdict == POST_ACCEPTED)
		*schedule = (struct push_schedule){ .last_accepted = now };
	schedule->not_before = now + pace;
	if (result->verdict == POST_ACCEPTED || result->verdict == POST_REFUSED)
		return false;
	schedule->not_before = now + MAX(pace, result->retry_after);
	note_failure(schedule, request, result->verdict, now);
	return request->own_failures < PUSH_MAX_OWN_FAILURES;
}

void push_schedule_hurry(struct push_schedule *schedule, struct push_queue *queue)
{
	schedule->next_first_try = schedule->next_retry = 0;
	for (EACH(window, &queue->windows))
		for (EACH(request, &window->requests))
			request->next_try = 0;
}

bool push_schedule_has_retries(const struct push_queue *queue)
{
	return find_retry(queue).window;
}
