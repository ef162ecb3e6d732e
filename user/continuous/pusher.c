#include "continuous/pusher.h"

#include <inttypes.h>
#include <sys/random.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/worker.h"
#include "continuous/endpoint.h"
#include "continuous/outbox.h"
#include "continuous/parcels.h"
#include "input/input.h"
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
	struct outbox outbox;
	struct push_counts counts;
	uint64_t not_before; /* as the server asked */
	uint64_t next_try;
	bool is_finishing;
	bool has_ended;
	bool said_dropped;

	/* The thread's own. */
	uint64_t back_off; /* 0 unless the last request failed */
	char last_refusal[sizeof(((struct post_result *)0)->why)];
};

/* So that a fleet does not come back all at once. */
static uint64_t jitter(uint64_t span)
{
	uint8_t random = 0;

	(void)!getrandom(&random, sizeof(random), GRND_NONBLOCK);
	return span + span / 4 * random / UINT8_MAX;
}

static void log_result(struct pusher *pusher, const struct post *post,
		       const struct post_result *result)
{
	if (result->verdict == POST_TRY_AGAIN && !pusher->back_off)
		log_line("cannot push: %s; keeping the windows, and trying again", result->why);
	if (result->verdict == POST_ACCEPTED && pusher->back_off)
		log_line("pushing works again");
	if (result->verdict == POST_REFUSED && strcmp(result->why, pusher->last_refusal) != 0) {
		log_line("the server refused the profile of %s, which will not be sent again: %s",
			 post->name, result->why);
		snprintf(pusher->last_refusal, sizeof(pusher->last_refusal), "%s", result->why);
	}
}

/* Returns whether that parcel is done with. */
static bool send_parcel(struct pusher *pusher, const struct post *post, uint64_t start,
			size_t number)
{
	struct post_result result = endpoint_post(pusher->endpoint, post);
	bool is_done = result.verdict != POST_TRY_AGAIN;

	log_result(pusher, post, &result);
	pusher->back_off =
		is_done ? 0 : MIN(MAX(2 * pusher->back_off, FIRST_BACK_OFF), LONGEST_BACK_OFF);
	worker_lock(&pusher->worker);
	pusher->counts.accepted += result.verdict == POST_ACCEPTED;
	pusher->counts.refused += result.verdict == POST_REFUSED;
	pusher->counts.failed += !is_done;
	if (is_done) {
		outbox_note_progress(&pusher->outbox, start, number + 1);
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

static enum outcome send_window(struct pusher *pusher, struct letter letter)
{
	CLEANUP(profile_deinit) struct profile window;
	struct error error;

	profile_init(&window);
	if (!letter.window.bytes.count ||
	    !input_read_bytes(&(struct input){ &window, "a window", true },
			      proto_buffer_bytes(&letter.window), &error))
		return UNREADABLE;

	CLEANUP(parcels_deinit) struct parcels parcels = parcels_make(&window);

	for (size_t i = letter.parts_done; i < parcels.all.count; i++) {
		const struct parcel *parcel = &parcels.all.items[i];
		struct post post = { parcel->name, window.started, window.started + window.duration,
				     proto_buffer_bytes(&parcel->body) };

		if (pusher->abandon || !send_parcel(pusher, &post, letter.start, i))
			return PUT_OFF;
	}
	return SENT;
}

/* These two are called with the lock held. */

static void report_drops(struct pusher *pusher)
{
	if (pusher->outbox.dropped)
		log_once(&pusher->said_dropped,
			 "some windows will never be pushed: they are over an hour old, "
			 "or no longer on disk, or did not fit in memory");
}

static void send_oldest(struct pusher *pusher)
{
	struct letter letter = pusher->outbox.letters.items[0];
	enum outcome outcome = UNREADABLE;

	if (letter.start + OLDEST > clock_wall()) {
		letter.window = outbox_read(&pusher->outbox, &letter);
		worker_unlock(&pusher->worker);
		outcome = send_window(pusher, letter);
		proto_buffer_deinit(&letter.window);
		worker_lock(&pusher->worker);
	}
	if (outcome != PUT_OFF)
		outbox_remove(&pusher->outbox, letter.start);
	pusher->outbox.dropped += outcome == UNREADABLE;
	report_drops(pusher);
}

static void *run(void *context)
{
	struct pusher *pusher = context;

	user_shed_admin();
	worker_lock(&pusher->worker);
	while (!pusher->abandon && (pusher->outbox.letters.count || !pusher->is_finishing)) {
		if (!pusher->outbox.letters.count)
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

	outbox_init(&pusher->outbox, directory);
	pusher->endpoint = endpoint_create(url, credentials, &pusher->abandon, error);
	if (pusher->endpoint && worker_start(&pusher->worker, run, pusher, error))
		return pusher;
	pusher_destroy(pusher);
	return NULL;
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
	outbox_deinit(&pusher->outbox);
	free(pusher);
}

void pusher_add(struct pusher *pusher, uint64_t start, struct cursor window)
{
	worker_lock(&pusher->worker);
	outbox_add(&pusher->outbox, start, window);
	report_drops(pusher);
	worker_wake(&pusher->worker);
	worker_unlock(&pusher->worker);
}

void pusher_finish(struct pusher *pusher)
{
	struct outbox *outbox = &pusher->outbox;
	uint64_t deadline = worker_now() + GRACE;

	worker_lock(&pusher->worker);
	pusher->is_finishing = true;
	pusher->next_try = pusher->not_before;
	worker_wake(&pusher->worker);
	while (!pusher->has_ended && worker_now() < deadline && pusher->not_before < deadline)
		worker_wait(&pusher->worker, deadline);
	worker_unlock(&pusher->worker);
	stop(pusher);

	outbox_mark_all(outbox);
	if (outbox->directory < 0)
		outbox->dropped += outbox->letters.count;
	else if (outbox->letters.count)
		log_line("%zu windows are not pushed yet; the next run with this --out-dir will "
			 "send them",
			 outbox->letters.count);
	if (outbox->dropped || pusher->counts.refused)
		log_line("%" PRIu64
			 " windows were dropped before they could be pushed, and %" PRIu64
			 " requests were refused",
			 outbox->dropped, pusher->counts.refused);
}

struct push_counts pusher_counts(struct pusher *pusher)
{
	worker_lock(&pusher->worker);

	struct push_counts counts = pusher->counts;

	counts.dropped = pusher->outbox.dropped;
	counts.waiting = pusher->outbox.letters.count;
	worker_unlock(&pusher->worker);
	return counts;
}
