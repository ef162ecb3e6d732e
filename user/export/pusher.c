#include "export/pusher.h"

#include <inttypes.h>
#include <sys/random.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/worker.h"
#include "export/endpoint.h"
#include "export/push_queue.h"
#include "proc/user.h"

#define FIRST_BACK_OFF (500 * MILLISECOND)
#define LONGEST_BACK_OFF (60 * SECOND)
#define GRACE (5 * SECOND)
/* Pyroscope refuses older data. */
#define OLDEST (3600 * SECOND)

struct pusher {
	struct worker worker;
	struct endpoint *endpoint;
	atomic_bool abandon;

	/* Under the lock. */
	struct push_queue queue;
	struct push_counts counts;
	uint64_t not_before; /* as the server asked */
	uint64_t next_try;
	bool is_finishing;
	bool has_ended;
	bool warned_dropped;

	/* The thread's own. */
	uint64_t back_off; /* 0 unless the last request failed */
	char last_refusal[sizeof(((struct post_result *)0)->why)];
};

/* Lengthens `span` at random, so that a fleet does not come back all at once. */
static uint64_t jitter(uint64_t span)
{
	uint8_t random = 0;

	(void)!getrandom(&random, sizeof(random), GRND_NONBLOCK);
	return span + span / 4 * random / UINT8_MAX;
}

static void log_result(struct pusher *pusher, const struct pyroscope_request *request,
		       const struct post_result *result)
{
	if (result->verdict == POST_TRY_AGAIN && !pusher->back_off)
		log_line("cannot push: %s; keeping the windows, and trying again", result->why);
	if (result->verdict == POST_ACCEPTED && pusher->back_off)
		log_line("pushing works again");
	if (result->verdict == POST_REFUSED && strcmp(result->why, pusher->last_refusal) != 0) {
		log_line("the server refused the profile of %s, which will not be sent again: %s",
			 request->name, result->why);
		snprintf(pusher->last_refusal, sizeof(pusher->last_refusal), "%s", result->why);
	}
}

/* Returns whether the window's request of that number needs no further try. */
static bool send_request(struct pusher *pusher, const struct unsent_window *window, size_t number)
{
	const struct pyroscope_request *request = &window->requests.all.items[number];
	struct post_result result = endpoint_post(pusher->endpoint, request);
	bool is_done = result.verdict != POST_TRY_AGAIN;

	log_result(pusher, request, &result);
	pusher->back_off =
		is_done ? 0 : MIN(MAX(2 * pusher->back_off, FIRST_BACK_OFF), LONGEST_BACK_OFF);
	worker_lock(&pusher->worker);
	pusher->counts.accepted += result.verdict == POST_ACCEPTED;
	pusher->counts.refused += result.verdict == POST_REFUSED;
	pusher->counts.failed += !is_done;
	if (is_done) {
		push_queue_note_progress(&pusher->queue, window->start, number + 1);
	} else {
		pusher->not_before = worker_now() + result.retry_after;
		pusher->next_try = worker_now() + MAX(result.retry_after, jitter(pusher->back_off));
	}
	worker_unlock(&pusher->worker);
	return is_done;
}

enum outcome {
	SENT,
	PUT_OFF,
	UNREADABLE,
};

static enum outcome send_window(struct pusher *pusher, struct unsent_window *window)
{
	if (!window->requests.all.count &&
	    !push_queue_load(&pusher->queue, window->start, &window->requests))
		return UNREADABLE;
	for (size_t i = window->requests_done; i < window->requests.all.count; i++)
		if (pusher->abandon || !send_request(pusher, window, i))
			return PUT_OFF;
	return SENT;
}

/* report_drops() and send_oldest() are called with the lock held. */

static void report_drops(struct pusher *pusher)
{
	if (pusher->queue.dropped)
		log_once(&pusher->warned_dropped,
			 "some windows will never be pushed: they are over an hour old, "
			 "or no longer on disk, or did not fit in memory");
}

static void send_oldest(struct pusher *pusher)
{
	struct unsent_window window = pusher->queue.windows.items[0];
	enum outcome outcome = UNREADABLE;

	if (window.start + OLDEST > clock_wall()) {
		/* While it is unlocked, the queue may free its own to make room. */
		window.requests = pyroscope_requests_copy(&window.requests);
		worker_unlock(&pusher->worker);
		outcome = send_window(pusher, &window);
		pyroscope_requests_deinit(&window.requests);
		worker_lock(&pusher->worker);
	}
	if (outcome != PUT_OFF)
		push_queue_remove(&pusher->queue, window.start);
	pusher->queue.dropped += outcome == UNREADABLE;
	report_drops(pusher);
}

static void *run(void *context)
{
	struct pusher *pusher = context;

	user_shed_admin();
	worker_lock(&pusher->worker);
	while (!pusher->abandon && (pusher->queue.windows.count || !pusher->is_finishing)) {
		if (!pusher->queue.windows.count)
			worker_wait(&pusher->worker, UINT64_MAX);
		else if (worker_now() < pusher->next_try)
			worker_wait(&pusher->worker, pusher->next_try);
		else
			send_oldest(pusher);
	}
	pusher->has_ended = true;
	worker_wake(&pusher->worker);
	worker_unlock(&pusher->worker);
	return NULL;
}

struct pusher *pusher_create(const char *url, const struct credentials *credentials, int directory,
			     struct error *error)
{
	struct pusher *pusher = alloc_one(struct pusher);

	push_queue_init(&pusher->queue, directory);
	pusher->endpoint = endpoint_create(url, credentials, &pusher->abandon, error);
	if (pusher->endpoint)
		return pusher;
	pusher_destroy(pusher);
	return NULL;
}

bool pusher_start(struct pusher *pusher, struct error *error)
{
	return worker_start(&pusher->worker, run, pusher, error);
}

static void stop(struct pusher *pusher)
{
	worker_lock(&pusher->worker);
	pusher->abandon = true;
	worker_wake(&pusher->worker);
	worker_unlock(&pusher->worker);
	worker_join(&pusher->worker);
}

void pusher_destroy(struct pusher *pusher)
{
	if (!pusher)
		return;
	stop(pusher);
	endpoint_destroy(pusher->endpoint);
	push_queue_deinit(&pusher->queue);
	free(pusher);
}

void pusher_add(struct pusher *pusher, const struct profile *window)
{
	struct pyroscope_requests requests = pyroscope_requests_make(window);

	worker_lock(&pusher->worker);
	push_queue_add(&pusher->queue, window->started, requests);
	report_drops(pusher);
	worker_wake(&pusher->worker);
	worker_unlock(&pusher->worker);
}

void pusher_finish(struct pusher *pusher)
{
	struct push_queue *queue = &pusher->queue;
	uint64_t deadline = worker_now() + GRACE;

	worker_lock(&pusher->worker);
	pusher->is_finishing = true;
	pusher->next_try = pusher->not_before;
	worker_wake(&pusher->worker);
	while (pusher->worker.is_started && !pusher->has_ended && worker_now() < deadline &&
	       pusher->not_before < deadline)
		worker_wait(&pusher->worker, deadline);
	worker_unlock(&pusher->worker);
	stop(pusher);

	size_t unmarked = push_queue_mark_all(queue);

	queue->dropped += unmarked;
	if (queue->windows.count > unmarked)
		log_line("%zu windows are not pushed yet; the next run with this --out-dir will "
			 "send them",
			 queue->windows.count - unmarked);
	if (queue->dropped || pusher->counts.refused)
		log_line("%" PRIu64
			 " windows were dropped before they could be pushed, and %" PRIu64
			 " requests were refused",
			 queue->dropped, pusher->counts.refused);
}

struct push_counts pusher_counts(struct pusher *pusher)
{
	worker_lock(&pusher->worker);

	struct push_counts counts = pusher->counts;

	counts.dropped = pusher->queue.dropped;
	counts.waiting = pusher->queue.windows.count;
	worker_unlock(&pusher->worker);
	return counts;
}
