#include "continuous/courier.h"

#include <inttypes.h>
#include <malloc.h>
#include <signal.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/worker.h"
#include "continuous/metrics.h"
#include "output/pprof.h"

/* Windows that wait for the thread, and encoded ones that wait for the disk. */
#define MAX_QUEUED_BYTES (32 * MIB)
#define MAX_UNSTORED_BYTES (16 * MIB)

struct consignment {
	struct profile window;
	size_t processes;
};

struct unstored {
	uint64_t start;
	struct proto_buffer bytes;
};

struct courier {
	const struct courier_options *options;
	struct worker worker;

	/* Under the lock. */
	ARRAY(struct consignment) queue;
	size_t queued_bytes;
	uint64_t turned_away;
	bool is_finishing;
	bool said_stuck;

	/* The thread's own. */
	struct archive archive;
	ARRAY(struct unstored) unstored;
	size_t unstored_bytes;
	struct pusher *pusher;
	struct destination metrics_file;
	struct metrics metrics;
	bool is_store_failing;
	bool is_metrics_failing;
	bool has_stream_failed;
};

static void drop_unstored(struct courier *courier)
{
	courier->unstored_bytes -= courier->unstored.items[0].bytes.bytes.capacity;
	proto_buffer_deinit(&courier->unstored.items[0].bytes);
	array_remove(&courier->unstored, 0, 1);
}

static void store_waiting(struct courier *courier)
{
	const char *path = courier->options->archive.path;

	for (; courier->unstored.count; drop_unstored(courier)) {
		const struct unstored *oldest = &courier->unstored.items[0];

		if (!archive_store(&courier->archive, oldest->start,
				   proto_buffer_bytes(&oldest->bytes))) {
			log_once(&courier->is_store_failing,
				 "cannot write in %s: %m; keeping the newest %zu MiB of windows in "
				 "memory until that is mended",
				 path, MAX_UNSTORED_BYTES / MIB);
			courier->metrics.store_failures++;
			break;
		}
	}
	if (courier->is_store_failing && !courier->unstored.count) {
		log_line("writing in %s works again", path);
		courier->is_store_failing = false;
	}
	for (; courier->unstored_bytes > MAX_UNSTORED_BYTES; drop_unstored(courier))
		courier->metrics.lost_windows++;
}

static void write_metrics(struct courier *courier)
{
	struct metrics metrics = courier->metrics;
	struct error error;

	if (!courier->options->metrics_path)
		return;
	worker_lock(&courier->worker);
	metrics.lost_windows += courier->turned_away;
	worker_unlock(&courier->worker);
	metrics.unstored = courier->unstored.count;
	if (courier->pusher)
		metrics.push = pusher_counts(courier->pusher);
	if (destination_write_with(&courier->metrics_file, metrics_write, &metrics, &error))
		courier->is_metrics_failing = false;
	else
		log_once(&courier->is_metrics_failing, "%s", error.message);
}

static void count_window(struct metrics *metrics, const struct profile *window, size_t processes)
{
	metrics->samples += window->samples;
	metrics->dropped_samples += window->dropped;
	metrics->unnamed_share = percent(window->unnamed_frames, window->code_frames) / 100;
	metrics->truncated_share = percent(window->truncated_samples, window->samples) / 100;
	metrics->processes = processes;
	metrics->windows++;
	metrics->window_end = window->started + window->duration;
}

static void deliver(struct courier *courier, const struct profile *window)
{
	const struct courier_options *options = courier->options;
	CLEANUP(proto_buffer_deinit) struct proto_buffer packed = { 0 };
	struct error error;

	if (options->archive.path || courier->pusher)
		packed = pprof_compress(pprof_encode(window));
	if (courier->pusher && window->samples)
		pusher_add(courier->pusher, window->started, proto_buffer_bytes(&packed));
	if (options->archive.path) {
		*array_add(&courier->unstored) =
			(struct unstored){ window->started,
					   proto_buffer_copy(proto_buffer_bytes(&packed)) };
		courier->unstored_bytes += packed.bytes.count;
		store_waiting(courier);
	}
	if (options->stream && !destination_write(options->stream, window, &error))
		log_once(&courier->has_stream_failed, "%s", error.message);
	/* A stream is the only output that there is, so the recording has no purpose left. */
	if (options->stream && options->stream->is_unread)
		kill(getpid(), SIGTERM);
}

static size_t footprint(const struct profile *window)
{
	return window->names.bytes + window->frames.bytes + window->stacks.bytes;
}

static void *run(void *context)
{
	struct courier *courier = context;

	user_shed_admin();
	worker_lock(&courier->worker);
	while (courier->queue.count || !courier->is_finishing) {
		if (!courier->queue.count) {
			worker_wait(&courier->worker, UINT64_MAX);
			continue;
		}

		struct consignment next = courier->queue.items[0];

		array_remove(&courier->queue, 0, 1);
		courier->queued_bytes -= footprint(&next.window);
		worker_unlock(&courier->worker);
		deliver(courier, &next.window);
		count_window(&courier->metrics, &next.window, next.processes);
		profile_deinit(&next.window);
		/* Or the busiest window so far would set our size for good. */
		malloc_trim(0);
		write_metrics(courier);
		worker_lock(&courier->worker);
	}
	worker_unlock(&courier->worker);
	return NULL;
}

static void release(struct courier *courier)
{
	pusher_destroy(courier->pusher);
	archive_deinit(&courier->archive);
	if (courier->metrics_file.path)
		destination_close(&courier->metrics_file);
	while (courier->unstored.count)
		drop_unstored(courier);
	array_free(&courier->unstored);
	array_free(&courier->queue);
	free(courier);
}

static bool start(struct courier *courier, struct error *error)
{
	const struct courier_options *options = courier->options;

	if (options->archive.path && !archive_init(&courier->archive, &options->archive, error))
		return false;
	if (options->metrics_path &&
	    !destination_open(&courier->metrics_file, options->metrics_path, NULL,
			      options->archive.owner, error))
		return false;
	if (options->push_url &&
	    !(courier->pusher = pusher_create(options->push_url, &options->credentials,
					      courier->archive.directory, error)))
		return false;
	write_metrics(courier);
	return worker_start(&courier->worker, run, courier, error);
}

struct courier *courier_create(const struct courier_options *options, struct error *error)
{
	struct courier *courier = alloc_one(struct courier);

	courier->options = options;
	courier->archive.directory = -1;
	if (start(courier, error))
		return courier;
	release(courier);
	return NULL;
}

void courier_add(struct courier *courier, struct profile window, size_t processes)
{
	worker_lock(&courier->worker);
	if (courier->queued_bytes > MAX_QUEUED_BYTES) {
		log_once(&courier->said_stuck, "the disk or the reader has stopped taking windows; "
					       "dropping new ones until it goes on");
		courier->turned_away++;
		profile_deinit(&window);
	} else {
		courier->queued_bytes += footprint(&window);
		*array_add(&courier->queue) = (struct consignment){ window, processes };
	}
	worker_wake(&courier->worker);
	worker_unlock(&courier->worker);
}

bool courier_destroy(struct courier *courier)
{
	worker_lock(&courier->worker);
	courier->is_finishing = true;
	worker_wake(&courier->worker);
	worker_unlock(&courier->worker);
	worker_join(&courier->worker);

	if (courier->pusher)
		pusher_finish(courier->pusher);
	store_waiting(courier);
	for (; courier->unstored.count; drop_unstored(courier))
		courier->metrics.lost_windows++;
	write_metrics(courier);

	uint64_t lost = courier->metrics.lost_windows + courier->turned_away;
	bool is_whole = !lost && !courier->has_stream_failed;

	if (lost)
		log_line("%" PRIu64 " windows could not be written, and are lost", lost);
	release(courier);
	return is_whole;
}
