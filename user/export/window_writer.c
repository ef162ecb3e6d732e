#include "export/window_writer.h"

#include <inttypes.h>
#include <malloc.h>
#include <signal.h>

#include "base/log.h"
#include "base/macros.h"
#include "base/worker.h"
#include "export/metrics.h"
#include "output/format.h"

/* Windows that wait for the thread, and encoded ones that wait for the disk. */
#define MAX_QUEUED_BYTES (32 * MIB)
#define MAX_UNSTORED_BYTES (16 * MIB)

struct queued_window {
	struct profile window;
	size_t processes;
};

struct unstored_window {
	uint64_t start;
	uint64_t duration;
	struct proto_buffer pprof;
};

struct window_writer {
	const struct window_writer_options *options;
	struct worker worker;

	/* Under the lock. */
	ARRAY(struct queued_window) queue;
	size_t queued_bytes;
	uint64_t unqueued; /* windows that found the queue full */
	bool warned_queue_full;

	/* The thread's own. */
	struct archive archive;
	ARRAY(struct unstored_window) unstored;
	size_t unstored_bytes;
	struct pusher *pusher;
	struct destination metrics_file;
	struct metrics metrics;
	bool is_store_failing;
	bool is_metrics_failing;
	bool warned_stream;
};

static void drop_unstored(struct window_writer *writer)
{
	writer->unstored_bytes -= writer->unstored.items[0].pprof.bytes.count;
	proto_buffer_deinit(&writer->unstored.items[0].pprof);
	array_remove(&writer->unstored, 0, 1);
}

static void store_waiting(struct window_writer *writer)
{
	const char *path = writer->options->archive.path;

	for (; writer->unstored.count; drop_unstored(writer)) {
		const struct unstored_window *oldest = &writer->unstored.items[0];

		if (!archive_store(&writer->archive, oldest->start, oldest->duration,
				   proto_buffer_bytes(&oldest->pprof))) {
			log_once(&writer->is_store_failing,
				 "cannot write in %s: %m; keeping the newest %zu MiB of windows in "
				 "memory until that is mended",
				 path, MAX_UNSTORED_BYTES / MIB);
			writer->metrics.store_failures++;
			break;
		}
	}
	if (writer->is_store_failing && !writer->unstored.count) {
		log_line("writing in %s works again", path);
		writer->is_store_failing = false;
	}
	for (; writer->unstored_bytes > MAX_UNSTORED_BYTES; drop_unstored(writer))
		writer->metrics.lost_windows++;
}

static void write_metrics(struct window_writer *writer)
{
	struct metrics metrics = writer->metrics;
	struct error error;

	if (!writer->options->metrics_path)
		return;
	worker_lock(&writer->worker);
	metrics.lost_windows += writer->unqueued;
	worker_unlock(&writer->worker);
	metrics.unstored = writer->unstored.count;
	if (writer->pusher)
		metrics.push = pusher_counts(writer->pusher);
	if (destination_write_with(&writer->metrics_file, metrics_write, &metrics, &error))
		writer->is_metrics_failing = false;
	else
		log_once(&writer->is_metrics_failing, "%s", error.message);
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

static void write_window(struct window_writer *writer, const struct profile *window)
{
	const struct window_writer_options *options = writer->options;
	struct proto_buffer pprof = { 0 };
	struct error error;

	if (writer->pusher || options->archive.path)
		pprof = pprof_encode(window, NULL);
	if (writer->pusher && window->samples)
		pusher_add(writer->pusher, window->started, proto_buffer_bytes(&pprof));
	if (options->archive.path) {
		*array_add(&writer->unstored) = (struct unstored_window){
			.start = window->started, .duration = window->duration, .pprof = pprof
		};
		writer->unstored_bytes += pprof.bytes.count;
		store_waiting(writer);
	} else {
		proto_buffer_deinit(&pprof);
	}
	if (options->stream && !destination_write(options->stream, window, &error)) {
		log_once(&writer->warned_stream, "%s", error.message);
		writer->metrics.lost_windows++;
	}
	/* A stream is the only output that there is, so the recording has no purpose left. */
	if (options->stream && options->stream->is_unread)
		kill(getpid(), SIGTERM);
}

static void *run(void *context)
{
	struct window_writer *writer = context;

	user_shed_admin();
	worker_lock(&writer->worker);
	while (writer->queue.count || !writer->worker.is_stopping) {
		if (!writer->queue.count) {
			worker_wait(&writer->worker, UINT64_MAX);
			continue;
		}

		struct queued_window next = writer->queue.items[0];

		array_remove(&writer->queue, 0, 1);
		writer->queued_bytes -= profile_footprint(&next.window);
		worker_unlock(&writer->worker);
		count_window(&writer->metrics, &next.window, next.processes);
		if (writer->options->view)
			view_apply(writer->options->view, &next.window);
		write_window(writer, &next.window);
		profile_deinit(&next.window);
		/* Or the busiest window so far would set our size for good. */
		malloc_trim(0);
		write_metrics(writer);
		worker_lock(&writer->worker);
	}
	worker_unlock(&writer->worker);
	return NULL;
}

static void release(struct window_writer *writer)
{
	pusher_destroy(writer->pusher);
	archive_deinit(&writer->archive);
	if (writer->metrics_file.path)
		destination_close(&writer->metrics_file);
	while (writer->unstored.count)
		drop_unstored(writer);
	array_free(&writer->unstored);
	array_free(&writer->queue);
	free(writer);
}

static bool open_destinations(struct window_writer *writer, struct error *error)
{
	const struct window_writer_options *options = writer->options;

	if (options->archive.path && !archive_init(&writer->archive, &options->archive, error))
		return false;
	if (options->metrics_path && !destination_open(&writer->metrics_file, options->metrics_path,
						       NULL, options->archive.owner, error))
		return false;
	/* It holds only counts, and an exporter reads it as another user. */
	writer->metrics_file.mode = 0666;
	if (options->push_url &&
	    !(writer->pusher = pusher_create(options->push_url, &options->credentials,
					     writer->archive.directory, error)))
		return false;
	write_metrics(writer);
	return true;
}

struct window_writer *window_writer_create(const struct window_writer_options *options,
					   struct error *error)
{
	struct window_writer *writer = alloc_one(struct window_writer);

	writer->options = options;
	writer->archive.directory = -1;
	if (open_destinations(writer, error))
		return writer;
	release(writer);
	return NULL;
}

bool window_writer_start(struct window_writer *writer, struct error *error)
{
	return (!writer->pusher || pusher_start(writer->pusher, error)) &&
	       worker_start(&writer->worker, run, writer, error);
}

void window_writer_add(struct window_writer *writer, struct profile window, size_t processes)
{
	worker_lock(&writer->worker);
	if (writer->queued_bytes > MAX_QUEUED_BYTES) {
		log_once(&writer->warned_queue_full,
			 "the disk or the reader has stopped taking windows; "
			 "dropping new ones until it goes on");
		writer->unqueued++;
		profile_deinit(&window);
	} else {
		writer->queued_bytes += profile_footprint(&window);
		*array_add(&writer->queue) =
			(struct queued_window){ .window = window, .processes = processes };
	}
	worker_wake(&writer->worker);
	worker_unlock(&writer->worker);
}

bool window_writer_destroy(struct window_writer *writer)
{
	worker_stop(&writer->worker);

	if (writer->pusher)
		pusher_finish(writer->pusher);
	store_waiting(writer);
	for (; writer->unstored.count; drop_unstored(writer))
		writer->metrics.lost_windows++;
	write_metrics(writer);

	uint64_t lost = writer->metrics.lost_windows + writer->unqueued;

	if (lost)
		log_line("%" PRIu64 " windows could not be written, and are lost", lost);
	release(writer);
	return !lost;
}
