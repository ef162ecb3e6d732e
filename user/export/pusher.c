#include "export/pusher.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/worker.h"
#include "export/push_schedule.h"
#include "proc/user.h"

#define GRACE (5 * SECOND)
/* Pyroscope refuses older data. */
#define OLDEST (3600 * SECOND)

struct pusher {
	struct worker worker;
	struct endpoint *endpoint;
	atomic_bool abandon;

	/* Under the lock. */
	struct push_queue queue;
	struct push_schedule schedule;
	struct push_counts counts;
	bool is_finishing;
	bool has_ended;
	bool warned_dropped;

	/* The thread's own. */
	struct series_limit series;
	bool warned_failing;
	bool warned_outage;
	char last_refusal[sizeof(((struct post_result *)0)->why)];
};

/*
 * Down to run(), all is called with the lock held. While it is let go, the queue may free or drop
 * any window to make room.
 */

static void report_drops(struct pusher *pusher)
{
	if (pusher->queue.dropped)
		log_once(&pusher->warned_dropped,
			 "some windows will never be pushed: they are over an hour old, "
			 "or no longer on disk, or did not fit in memory");
}

static void report_acceptance(struct pusher *pusher)
{
	pusher->counts.accepted++;
	pusher->warned_outage = false;
	if (pusher->warned_failing && !push_schedule_has_retries(&pusher->queue)) {
		log_line("pushing works again");
		pusher->warned_failing = false;
	}
}

static void report_failure(struct pusher *pusher, const char *why)
{
	pusher->counts.failed++;
	log_once(&pusher->warned_failing, "cannot push: %s; keeping the windows, and trying again",
		 why);
	if (pusher->schedule.failures > PUSH_FAILURES_IN_OUTAGE)
		log_once(&pusher->warned_outage, "the server takes nothing: %s; trying less often",
			 why);
}

static void report_refusal(struct pusher *pusher, const char *name, const char *why)
{
	pusher->counts.refused++;
	if (strcmp(why, pusher->last_refusal) != 0)
		log_line("the server refused the profile of %s, which will not be sent again: %s",
			 name, why);
	snprintf(pusher->last_refusal, sizeof(pusher->last_refusal), "%s", why);
}

static void send_request(struct pusher *pusher, struct unsent_window *window, size_t number)
{
	CLEANUP(pyroscope_request_deinit)
	struct pyroscope_request request =
		pyroscope_request_copy(&window->requests.items[number].made);
	struct unsent_request dropped = { 0 };
	uint64_t start = window->start;

	worker_unlock(&pusher->worker);

	struct post_result result = endpoint_post(pusher->endpoint, &request);

	worker_lock(&pusher->worker);
	window = push_queue_find(&pusher->queue, start);
	if (push_schedule_note(&pusher->schedule,
			       window ? &window->requests.items[number] : &dropped,
			       request.plain_size, &result, worker_now())) {
		report_failure(pusher, result.why);
		return;
	}
	if (window)
		push_queue_finish_request(&pusher->queue, window, number);
	if (result.verdict == POST_ACCEPTED)
		report_acceptance(pusher);
	else
		report_refusal(pusher, request.name, result.why);
}

static bool make_requests(struct pusher *pusher, uint64_t start, const struct proto_buffer *pprof,
			  struct pyroscope_requests *requests)
{
	CLEANUP(profile_deinit) struct profile window;

	profile_init(&window);
	if (!push_queue_read(&pusher->queue, start, pprof, &window))
		return false;
	*requests = pyroscope_requests_make(&window, &pusher->series, worker_now());
	return true;
}

static void split_window(struct pusher *pusher, struct unsent_window *window)
{
	CLEANUP(pyroscope_requests_deinit) struct pyroscope_requests requests = { 0 };
	CLEANUP(proto_buffer_deinit)
	struct proto_buffer pprof = proto_buffer_copy(proto_buffer_bytes(&window->pprof));
	uint64_t start = window->start;

	worker_unlock(&pusher->worker);

	bool is_made = make_requests(pusher, start, &pprof, &requests);

	worker_lock(&pusher->worker);
	window = push_queue_find(&pusher->queue, start);
	if (window && is_made)
		push_queue_set_requests(&pusher->queue, window, &requests);
	else if (window)
		push_queue_drop(&pusher->queue, window);
}

static void take_turn(struct pusher *pusher, struct unsent_window *window, size_t number)
{
	if (window->start + OLDEST <= clock_wall())
		push_queue_drop(&pusher->queue, window);
	else if (window->is_split && window->requests.items[number].made.name)
		send_request(pusher, window, number);
	else
		split_window(pusher, window);
	report_drops(pusher);
}

static void *run(void *context)
{
	struct pusher *pusher = context;

	user_shed_admin();
	worker_lock(&pusher->worker);
	while (!pusher->abandon && (pusher->queue.windows.count || !pusher->is_finishing)) {
		uint64_t now = worker_now();
		struct push_turn turn = push_schedule_next(&pusher->schedule, &pusher->queue, now);

		if (turn.time > now)
			worker_wait(&pusher->worker, turn.time);
		else
			take_turn(pusher, turn.window, turn.number);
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
	pusher->abandon = true;
	worker_stop(&pusher->worker);
}

void pusher_destroy(struct pusher *pusher)
{
	if (!pusher)
		return;
	stop(pusher);
	endpoint_destroy(pusher->endpoint);
	push_queue_deinit(&pusher->queue);
	series_limit_deinit(&pusher->series);
	free(pusher);
}

void pusher_add(struct pusher *pusher, uint64_t start, struct cursor pprof)
{
	worker_lock(&pusher->worker);
	push_queue_add(&pusher->queue, start, proto_buffer_copy(pprof));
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
	push_schedule_hurry(&pusher->schedule, queue);
	worker_wake(&pusher->worker);
	while (pusher->worker.is_started && !pusher->has_ended && worker_now() < deadline &&
	       pusher->schedule.not_before < deadline)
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
