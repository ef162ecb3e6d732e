#include "record/recording.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/utsname.h>

#include "annotate/annotator.h"
#include "annotate/native_lines.h"
#include "annotate/tier_counter.h"
#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "control/launch_cleanup.h"
#include "control/runtime_enabler.h"
#include "record/descendants.h"
#include "record/ending.h"

#define STATUS_INTERVAL (250 * MILLISECOND)
/* How long sampling waits for runtimes to be switched on: with one target, and with several. */
#define SWITCH_PATIENCE (10 * SECOND)
#define SHARED_SWITCH_PATIENCE SECOND
#define SWITCH_POLL (2 * MILLISECOND)
/* For reading logs before sampling starts. A sample waits for the rest, until its window ends. */
#define CATCH_UP (250 * MILLISECOND)
#define CATCH_UP_FOR_WINDOWS (3 * SECOND)

struct recording {
	const struct recording_options *options;
	struct profile *profile;
	struct pipeline pipeline;
	struct windows windows;
	struct profile_sink stacks;
	struct downloader downloader;
	struct native_lines lines;
	struct tier_counter tiers;
	struct annotator annotator;
	struct stop stop;
	struct runtime_enabler enabler;
	struct launch_cleanup cleanup; /* for a launch */
	ARRAY(pid_t) targets;
	size_t descendants; /* that were there before us, and are sampled */
	size_t unsampled_children;
	uint64_t started;
};

static bool find_targets(struct recording *recording, struct error *error)
{
	const struct recording_options *options = recording->options;

	if (options->launch)
		*array_add(&recording->targets) = options->launch->pid;
	for (size_t i = 0; i < options->pids.count; i++) {
		pid_t id = options->pids.items[i], *pid = array_add(&recording->targets);

		if (!proc_find_group(id, pid, error))
			return false;
		if (*pid != id)
			log_line("%d is a thread; profiling its whole process, %d", id, *pid);
	}
	return true;
}

static bool attach(struct recording *recording, pid_t pid, struct error *error)
{
	const struct recording_options *options = recording->options;
	struct tracker *tracker = &recording->pipeline.tracker;
	struct process *process = options->launch ? tracker_expect_exec(tracker, pid, error)
						  : tracker_attach(tracker, pid, error);

	/* From now on, both the tracker and the kernel follow its forks. */
	if (!process || !stop_watch(&recording->stop, pid, error) ||
	    !sampler_add_target(recording->pipeline.sampler, pid, error))
		return false;
	/* A command has yet to make its dump. */
	return !options->jitdump || jit_files_name_dump(&process->jit, options->jitdump, error) ||
	       (options->launch && error->code == ENOENT);
}

/* The caller frees it. */
static char *describe_scope(const struct recording *recording)
{
	const struct sampler_options *sampling = &recording->options->pipeline.sampling;

	if (sampling->scope == SCOPE_ALL)
		return alloc_string("all processes");
	if (sampling->scope == SCOPE_CGROUP)
		return alloc_printf("cgroup %s", sampling->cgroup);
	if (recording->targets.count > 1)
		return alloc_printf("%zu processes",
				    recording->targets.count + recording->descendants);
	if (recording->descendants)
		return alloc_printf("process %d and %zu descendant%s", recording->targets.items[0],
				    recording->descendants, recording->descendants > 1 ? "s" : "");
	return alloc_printf("process %d", recording->targets.items[0]);
}

/* Such as "node, process 7 on web1". Profiles get passed around, and arguments can be secret. */
static void set_subject(struct recording *recording)
{
	const struct launch *launch = recording->options->launch;
	const struct tracker *tracker = &recording->pipeline.tracker;
	AUTO_FREE char *scope = describe_scope(recording);
	char program[NAME_MAX + 1] = "";
	struct utsname system;

	uname(&system);
	if (launch)
		snprintf(program, sizeof(program), "%s",
			 text_basename(launch->plan.arguments.items[0]));
	else if (recording->targets.count == 1)
		proc_program_name(&tracker->processes.items[0]->proc, program, sizeof(program));

	AUTO_FREE char *subject =
		alloc_printf("%s%s%s on %s", program, *program ? ", " : "", scope, system.nodename);

	recording->profile->subject = profile_add_name(recording->profile, subject);
}

static bool add_sinks(struct recording *recording, struct error *error)
{
	const struct recording_options *options = recording->options;
	struct pipeline *pipeline = &recording->pipeline;
	struct sample_sink *stacks = &recording->stacks.sink;
	bool with_lines = options->with_native_lines;

	profile_sink_init(&recording->stacks, recording->profile);
	if (options->with_activity) {
		recording->stacks.activity = recording->profile->activity = activity_create();
		recording->stacks.activity->is_recorded = true;
		recording->stacks.wall_offset = (uint64_t)clock_wall_offset(&pipeline->clock);
	}
	if (with_lines || downloader_is_on(&recording->downloader)) {
		const struct line_lookups lookups = { recording->profile, with_lines,
						      &recording->downloader };

		if (!native_lines_init(&recording->lines, stacks, &lookups, error))
			return false;
		stacks = &recording->lines.sink;
	}
	pipeline_add_sink(pipeline, stacks);
	if (options->with_history) {
		tier_counter_init(&recording->tiers, recording->profile,
				  options->pipeline.resolving.name_style);
		pipeline_add_sink(pipeline, &recording->tiers.sink);
		pipeline->tracker.listener = &recording->tiers.listener;
	}
	if (options->with_versions) {
		annotator_init(&recording->annotator, recording->profile,
			       &pipeline->resolver.naming, options->symbol);
		pipeline_add_sink(pipeline, &recording->annotator.sink);
		tracker_add_observer(&pipeline->tracker, &recording->annotator.observer);
	}
	return true;
}

static uint64_t deadline_of(const struct recording *recording)
{
	uint64_t duration = recording->options->duration;

	return duration ? recording->started + duration : UINT64_MAX;
}

/* So that even the first samples are named. An attempt that takes longer goes on as we sample. */
static void await_runtimes(struct recording *recording)
{
	struct pipeline *pipeline = &recording->pipeline;
	uint64_t now = pipeline_now(pipeline);
	uint64_t deadline = now + (recording->targets.count + recording->descendants > 1
					   ? SHARED_SWITCH_PATIENCE
					   : SWITCH_PATIENCE);

	runtime_enabler_poll(&recording->enabler, now);
	while (runtime_enabler_is_starting(&recording->enabler) && now < deadline &&
	       !stop_is_due(&recording->stop)) {
		pipeline_turn(pipeline, recording->stop.epoll, now + SWITCH_POLL);
		now = pipeline_now(pipeline);
		runtime_enabler_poll(&recording->enabler, now);
	}
}

static bool start(struct recording *recording, struct error *error)
{
	struct pipeline *pipeline = &recording->pipeline;
	struct launch *launch = recording->options->launch;
	uint64_t patience = recording->options->windows.interval ? CATCH_UP_FOR_WINDOWS : CATCH_UP;
	struct window_writer *writer = recording->options->windows.writer;

	if ((writer && !window_writer_start(writer, error)) || !add_sinks(recording, error))
		return false;
	if (launch)
		tracker_add_observer(&pipeline->tracker, &recording->cleanup.observer);
	if (!launch || recording->options->may_enable)
		tracker_add_observer(&pipeline->tracker, &recording->enabler.observer);
	for (size_t i = 0; i < recording->targets.count; i++)
		if (!attach(recording, recording->targets.items[i], error))
			return false;
	if (recording->options->with_children)
		recording->descendants = descendants_attach(pipeline);
	else if (recording->options->pids.count)
		recording->unsampled_children = descendants_count_unsampled(pipeline);
	set_subject(recording);
	pipeline_read_logs(pipeline, patience);
	await_runtimes(recording);
	pipeline_read_logs(pipeline, patience);

	recording->started = recording->tiers.since = pipeline_now(pipeline);
	recording->profile->started = clock_wall();
	if (recording->options->windows.interval)
		windows_start(&recording->windows, pipeline, recording->started);
	sampler_set_schedule(pipeline->sampler,
			     &(struct sampler_schedule){
				     .start = recording->started,
				     .end = deadline_of(recording),
				     .interval = recording->options->windows.interval,
			     });
	sampler_start(pipeline->sampler);
	if (recording->options->pipeline.reading.with_tasks)
		task_sampler_start(&pipeline->tasks, recording->started, deadline_of(recording),
				   recording->profile->period);
	return !launch || launch_release(launch, recording->stop.signals, error);
}

static void announce(const struct recording *recording)
{
	const struct recording_options *options = recording->options;
	AUTO_FREE char *who = describe_scope(recording);
	char until[64] = "until Ctrl-C";

	if (recording->unsampled_children == 1)
		log_line("the target has 1 child process, which is not sampled; add --children to "
			 "include it");
	else if (recording->unsampled_children)
		log_line("the target has %zu child processes, which are not sampled; add "
			 "--children to include them",
			 recording->unsampled_children);
	if (options->duration)
		snprintf(until, sizeof(until), "for %g s", (double)options->duration / SECOND);
	log_line("sampling %s at %u Hz %s", who, options->pipeline.sampling.frequency, until);
}

static void show_status(const struct recording *recording, uint64_t now)
{
	const struct profile *profile = recording->profile;

	console_status(recording->options->console,
		       "%.0f s, %" PRIu64 " samples, %" PRIu64 " dropped, %.1f%% of frames unnamed",
		       (double)(now - recording->started) / SECOND,
		       recording->pipeline.queue.received + recording->pipeline.tasks.samples,
		       pipeline_dropped(&recording->pipeline),
		       percent(profile->unnamed_frames, profile->code_frames));
}

/* The targets may have exited long ago, if we were stopped. */
static uint64_t end_of_sampling(struct recording *recording)
{
	struct pipeline *pipeline = &recording->pipeline;

	if (!stop_has_lost_targets(&recording->stop))
		return pipeline_now(pipeline);
	sampler_stop(pipeline->sampler);
	pipeline_turn(pipeline, -1, 0);
	return MAX(pipeline->last_activity, MAX(recording->started, recording->windows.start));
}

static void sample_until_stopped(struct recording *recording)
{
	struct pipeline *pipeline = &recording->pipeline;
	uint64_t deadline = deadline_of(recording), now = recording->started, next_status = now;

	while (now < deadline && !stop_is_due(&recording->stop)) {
		windows_advance(&recording->windows, pipeline, now);
		runtime_enabler_poll(&recording->enabler, now);
		/* A launched command has the terminal to itself. */
		if (now >= next_status && !recording->options->launch) {
			show_status(recording, now);
			next_status = now + STATUS_INTERVAL;
		}

		uint64_t wake =
			MIN(pipeline->gate, runtime_enabler_deadline(&recording->enabler, now));

		pipeline_turn(pipeline, recording->stop.epoll, MIN(deadline, wake));
		launch_cleanup_poll(&recording->cleanup);
		downloader_poll(&recording->downloader, 0);
		now = pipeline_now(pipeline);
	}
	if (!recording->options->launch)
		console_clear_status(recording->options->console);
	now = end_of_sampling(recording);
	now = MIN(now, deadline);
	sampler_stop(pipeline->sampler);
	windows_advance(&recording->windows, pipeline, now);
	task_sampler_stop(&pipeline->tasks, now);
	recording->profile->duration = now - recording->started;
}

static void release(struct recording *recording)
{
	native_lines_deinit(&recording->lines);
	downloader_deinit(&recording->downloader);
	if (recording->pipeline.sampler)
		pipeline_deinit(&recording->pipeline);
	runtime_enabler_deinit(&recording->enabler);
	launch_cleanup_deinit(&recording->cleanup);
	stop_deinit(&recording->stop);
	windows_deinit(&recording->windows);
	profile_sink_deinit(&recording->stacks);
	annotator_deinit(&recording->annotator);
	array_free(&recording->targets);
	free(recording);
}

struct recording *recording_create(const struct recording_options *options, struct profile *profile,
				   struct error *error)
{
	struct recording *recording = alloc_one(struct recording);

	recording->options = options;
	recording->profile = profile;
	profile->period = SECOND / options->pipeline.sampling.frequency;
	profile->is_wall = options->pipeline.sampling.mode != SAMPLE_RUNNING_THREADS;
	stop_init(&recording->stop, options->launch ? options->launch->pid : 0);
	recording->stop.is_streaming = !options->windows.keeps_stacks;
	recording->windows = (struct windows){ options->windows, &recording->stacks };

	bool has_cleanup = launch_cleanup_init(&recording->cleanup, options->launch, error);
	bool has_enabler =
		runtime_enabler_init(&recording->enabler, options->may_enable,
				     options->pipeline.sampling.scope != SCOPE_TARGETS,
				     options->launch ? &options->launch->plan : NULL, error);
	bool has_downloader =
		downloader_init(&recording->downloader, options->with_native_lines, error);

	recording->enabler.has_only_dumps = !options->pipeline.readable;
	if (has_cleanup && has_enabler && has_downloader && find_targets(recording, error) &&
	    pipeline_init(&recording->pipeline, &options->pipeline, profile, error) &&
	    start(recording, error))
		return recording;
	release(recording);
	return NULL;
}

void recording_run(struct recording *recording)
{
	if (!recording->options->launch)
		announce(recording);
	sample_until_stopped(recording);
	ending_read_backlog(&recording->pipeline, &recording->stop, recording->options->console);
	ending_await_downloads(&recording->downloader, &recording->pipeline, &recording->stop);
	pipeline_end(&recording->pipeline);
	if (recording->options->windows.interval)
		windows_finish(&recording->windows, &recording->pipeline,
			       recording->started + recording->profile->duration);
	runtime_enabler_close(&recording->enabler);
	recording->tiers.since = UINT64_MAX;
	if (recording->options->with_versions)
		annotator_finish(&recording->annotator);
	ending_count_losses(recording->profile, &recording->pipeline, recording->stacks.orphans);
	ending_report_downloads(&recording->downloader, recording->lines.outran_downloads);
	ending_advise(recording->profile, &recording->pipeline, &recording->options->pipeline,
		      recording->unsampled_children > 0);
	if (!recording->enabler.has_explained)
		ending_report_no_logs(recording->profile, &recording->pipeline);
}

char *recording_describe_unnamed(const struct recording *recording)
{
	const struct runtime_enabler *enabler = &recording->enabler;

	/* A second cure, such as the interpreter's debug symbols, would name none of its code. */
	if (recording->targets.count == 1 && recording->targets.items[0] == enabler->explained)
		return NULL;
	if (recording->options->windows.interval)
		return unnamed_leaves_describe(&recording->windows.unnamed, enabler->has_explained);
	return unnamed_leaves_describe_profile(recording->profile, enabler->has_explained);
}

void recording_destroy(struct recording *recording)
{
	if (recording->options->launch) {
		while (!stop_is_due(&recording->stop)) {
			pipeline_turn(&recording->pipeline, recording->stop.epoll, UINT64_MAX);
			launch_cleanup_poll(&recording->cleanup);
		}
		pipeline_end(&recording->pipeline);
	}
	release(recording);
}
