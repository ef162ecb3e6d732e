#include "record/ending.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/worker.h"

/* Counted in polls, so that a slow machine gives up no sooner. Each reads a few megabytes. */
#define FRUITLESS_POLLS 100
/* These five are for downloads. */
#define LONGEST_WAIT (10 * SECOND)
#define LONGEST_WAIT_AFTER_SIGNAL (3 * SECOND)
#define LONGEST_SILENCE (3 * SECOND)
#define UNANNOUNCED_WAIT (250 * MILLISECOND)
#define SIGNAL_POLL (50 * MILLISECOND)
/* A target that is on a CPU for under this share of a second or more is mostly waiting. */
#define IDLE_PERCENT 10
#define IDLE_LOOP_PERCENT 50
/* Waiting threads that are, on average, more than this many hide those that matter. */
#define MANY_WAITING 8

void ending_read_backlog(struct pipeline *pipeline, struct stop *stop,
			 const struct console *console)
{
	uint64_t least = UINT64_MAX, unread;
	unsigned fruitless = 0;

	pipeline_stop_sampling(pipeline);
	stop_is_due(stop);

	unsigned requests = stop->requests;

	while (stop->requests == requests && fruitless < FRUITLESS_POLLS &&
	       (unread = pipeline_read_backlog(pipeline))) {
		if (least == UINT64_MAX)
			log_line("sampling has ended; reading the last %" PRIu64
				 " MiB of JIT logs to name the samples (Ctrl-C gives up)",
				 ALIGN_UP(unread, MIB) / MIB);
		console_status(console, "%" PRIu64 " MiB to go", ALIGN_UP(unread, MIB) / MIB);
		fruitless = unread < least ? 0 : fruitless + 1;
		least = MIN(least, unread);
		stop_is_due(stop);
	}
	if (least != UINT64_MAX)
		console_clear_status(console);
}

void ending_await_downloads(struct downloader *downloader, struct pipeline *pipeline,
			    struct stop *stop)
{
	unsigned requests = stop->requests;
	bool has_announced = false;

	if (!downloader_is_on(downloader))
		return;
	pipeline_empty_queue(pipeline, UINT64_MAX);
	downloader_poll(downloader, 0);

	uint64_t start = worker_now();
	uint64_t deadline = start + (requests ? LONGEST_WAIT_AFTER_SIGNAL : LONGEST_WAIT);

	while (downloader->waiting.count && stop->requests == requests &&
	       worker_now() < MIN(deadline, downloader->heard + LONGEST_SILENCE)) {
		if (worker_now() > start + UNANNOUNCED_WAIT)
			log_once(&has_announced,
				 "sampling has ended; downloading the symbols of %s (Ctrl-C gives "
				 "up)",
				 downloader->waiting.items[0]->path);
		downloader_poll(downloader, SIGNAL_POLL);
		stop_is_due(stop);
	}
}

void ending_report_downloads(const struct downloader *downloader, uint64_t outran)
{
	const struct module *late = downloader->waiting.count ? downloader->waiting.items[0] : NULL;

	if (downloader->absent > 1)
		log_line("no server in DEBUGINFOD_URLS has the symbols of %s, or of %zu more",
			 downloader->first_absent, downloader->absent - 1);
	else if (downloader->absent)
		log_line("no server in DEBUGINFOD_URLS has the symbols of %s",
			 downloader->first_absent);
	if (outran && late)
		log_line("%" PRIu64 " samples lack native names or lines, because the symbols of "
			 "%s had not been downloaded yet; record for longer, or first run "
			 "debuginfod-find debuginfo %s",
			 outran, late->path, late->file->build_id);
	else if (outran)
		log_line("%" PRIu64 " samples lack native names or lines, because their symbols "
			 "had not been downloaded yet; record again, now that they are cached",
			 outran);
}

void ending_count_losses(struct profile *profile, const struct pipeline *pipeline, uint64_t orphans)
{
	struct sampler_losses losses = sampler_losses(pipeline->sampler);

	profile->dropped = pipeline_dropped(pipeline) + orphans;
	if (pipeline->absence.dropped)
		log_line("%" PRIu64
			 " samples were dropped while jitprof was stopped or held up, for "
			 "%.1f s; let it run while it records",
			 pipeline->absence.dropped, (double)pipeline->absence.span / SECOND);
	if (losses.dropped > losses.throttled + losses.late + pipeline->absence.dropped)
		log_line("samples came faster than they could be read; lower -F or --max-stack");
	if (losses.late + orphans)
		log_line("%" PRIu64 " samples of waiting threads were dropped, as jitprof fell "
			 "behind; lower -F",
			 losses.late + orphans);
	if (pipeline->tasks.losses.torn)
		log_line("%" PRIu64
			 " samples were dropped, as their tasks moved on while they were read",
			 pipeline->tasks.losses.torn);
	if (pipeline->tasks.losses.missed)
		log_line("about %" PRIu64 " samples of suspended tasks were dropped, as jitprof "
			 "could not list them in time",
			 pipeline->tasks.losses.missed);
	if (losses.throttled)
		log_line("the kernel paused sampling, which dropped about %" PRIu64
			 " samples; lower -F, or raise kernel.perf_event_max_sample_rate",
			 losses.throttled);
	if (losses.unfollowed)
		log_line("%" PRIu64
			 " child processes were not sampled: too many were alive at once",
			 losses.unfollowed);
	if (pipeline->queue.outran_backlog)
		log_line("%" PRIu64 " samples lack JIT names, because their logs had not been read "
			 "yet; let jitprof finish, lower -F or lengthen --interval",
			 pipeline->queue.outran_backlog);
}

static const char *cure_for_idleness(const struct pipeline *pipeline)
{
	for (EACH_VALUE(process, &pipeline->tracker.processes))
		if (reasons_find_event_loop(process))
			return "to see where it waits, add --wall, or --async for what its tasks "
			       "await";
	return "to see where it waits, add --wall";
}

static void advise_on_running(const struct profile *profile, const struct pipeline *pipeline,
			      enum sampler_scope scope)
{
	double busy =
		percent((profile->samples + profile->dropped) * profile->period, profile->duration);

	if (!profile->samples)
		log_line("the target used no CPU time; %s", cure_for_idleness(pipeline));
	else if (scope == SCOPE_TARGETS && profile->duration >= SECOND && busy < IDLE_PERCENT)
		log_line("the target was on a CPU for %.1f%% of the time; %s", busy,
			 cure_for_idleness(pipeline));
}

static void advise_on_waiting(const struct profile *profile, const struct waits *waits)
{
	uint64_t others = clock_before(profile->waiting_samples, waits->idle);
	double waiting = percent(others * profile->period, profile->duration) / 100;

	if (percent(waits->in_event_loops * profile->period, profile->duration) > IDLE_LOOP_PERCENT)
		log_line("an event loop was mostly idle; to see what its tasks await, use --async");
	if (waiting > MANY_WAITING)
		log_line("%.0f threads were waiting, on average, and most may be idle; to find "
			 "those that matter, add --focus FUNCTION or --group-by thread",
			 waiting);
}

static void advise_on_tasks(const struct task_sampler *tasks)
{
	if (!tasks->samples && !tasks->remarked && !task_sampler_dropped(tasks))
		log_line("--async found no suspended task; to see what threads wait for, use "
			 "--wall");
}

static bool is_idle(const struct profile *profile)
{
	uint64_t running = profile->samples - profile->waiting_samples + profile->dropped;

	return percent(running * profile->period, profile->duration) < IDLE_PERCENT;
}

void ending_advise(const struct profile *profile, const struct pipeline *pipeline,
		   const struct pipeline_options *options, bool has_unsampled_children)
{
	if (has_unsampled_children && options->sampling.mode != SAMPLE_WAITING_THREADS &&
	    !pipeline->tasks.samples && is_idle(profile))
		log_line("the target used %s CPU time, but its children were not sampled; add "
			 "--children",
			 profile->samples > profile->waiting_samples ? "little" : "no");
	else if (options->reading.with_tasks)
		advise_on_tasks(&pipeline->tasks);
	else if (profile->is_wall)
		advise_on_waiting(profile, &pipeline->waits);
	else
		advise_on_running(profile, pipeline, options->sampling.scope);
}

void ending_report_no_logs(const struct profile *profile, const struct pipeline *pipeline)
{
	if (profile->samples && !pipeline->tracker.saw_jit_files && !pipeline->vms.has_read)
		log_line("no jitdump or perf map was found, so only native code is named");
}
