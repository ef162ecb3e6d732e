#include "record/recording.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/utsname.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "record/janitor.h"
#include "record/stop.h"
#include "record/switchboard.h"

#define STATUS_INTERVAL (250 * MILLISECOND)

struct recording {
	const struct recording_options *options;
	struct profile *profile;
	struct pipeline pipeline;
	struct windows windows;
	struct stop stop;
	struct switchboard switchboard; /* for pids */
	struct janitor janitor;		/* for a launch */
	ARRAY(pid_t) targets;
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

	if (!process || !stop_watch(&recording->stop, pid, error))
		return false;
	/* A command has yet to make its dump. */
	return !options->jitdump || jit_files_name_dump(&process->jit, options->jitdump, error) ||
	       (options->launch && error->code == ENOENT);
}

static bool is_wide(const struct recording *recording)
{
	return recording->options->sampling.scope != SCOPE_TARGETS;
}

/* The caller frees it. */
static char *describe_scope(const struct recording *recording)
{
	const struct sampler_options *sampling = &recording->options->sampling;

	if (sampling->scope == SCOPE_ALL)
		return alloc_string("all processes");
	if (sampling->scope == SCOPE_CGROUP)
		return alloc_printf("cgroup %s", sampling->cgroup);
	if (recording->targets.count > 1)
		return alloc_printf("%zu processes", recording->targets.count);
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

static bool start(struct recording *recording, struct error *error)
{
	struct pipeline *pipeline = &recording->pipeline;
	struct launch *launch = recording->options->launch;

	pipeline->tracker.observer =
		launch ? &recording->janitor.observer : &recording->switchboard.observer;
	for (size_t i = 0; i < recording->targets.count; i++)
		if (!attach(recording, recording->targets.items[i], error))
			return false;
	set_subject(recording);
	pipeline_catch_up(pipeline);
	switchboard_poll(&recording->switchboard, pipeline_now(pipeline));
	pipeline_catch_up(pipeline);

	recording->started = pipeline->resolver.started = pipeline_now(pipeline);
	recording->profile->started = clock_wall();
	for (size_t i = 0; i < recording->targets.count; i++)
		if (!sampler_add_target(pipeline->sampler, recording->targets.items[i], error))
			return false;
	if (recording->options->interval)
		windows_start(&recording->windows, pipeline, recording->started);
	sampler_start(pipeline->sampler);
	return !launch || launch_release(launch, error);
}

static void announce(const struct recording *recording)
{
	const struct recording_options *options = recording->options;
	AUTO_FREE char *who = describe_scope(recording);
	char until[64] = "until Ctrl-C";

	if (options->duration)
		snprintf(until, sizeof(until), "for %g s", (double)options->duration / SECOND);
	log_line("sampling %s at %u Hz %s", who, options->sampling.frequency, until);
}

static void show_status(const struct recording *recording, uint64_t now)
{
	const struct profile *profile = recording->pipeline.resolver.profile;

	log_status("%.0f s, %" PRIu64 " samples, %" PRIu64 " dropped, %.1f%% of frames unnamed",
		   (double)(now - recording->started) / SECOND, recording->pipeline.hold.received,
		   sampler_losses(recording->pipeline.sampler).dropped,
		   percent(profile->unnamed_frames, profile->code_frames));
}

static void sample_until_stopped(struct recording *recording)
{
	uint64_t duration = recording->options->duration, now = recording->started;
	uint64_t deadline = duration ? now + duration : UINT64_MAX, next_status = now;

	while (now < deadline && !stop_is_due(&recording->stop)) {
		/* A launched command has the terminal to itself. */
		if (now >= next_status && !recording->options->launch) {
			show_status(recording, now);
			next_status = now + STATUS_INTERVAL;
		}
		pipeline_run(&recording->pipeline, recording->stop.epoll,
			     MIN(deadline, recording->pipeline.gate));
		now = pipeline_now(&recording->pipeline);
		windows_advance(&recording->windows, &recording->pipeline, MIN(now, deadline));
		switchboard_poll(&recording->switchboard, now);
	}
	if (!recording->options->launch)
		log_clear_status();
	now = MIN(pipeline_now(&recording->pipeline), recording->pipeline.gate);
	recording->profile->duration = MIN(now, deadline) - recording->started;
}

static void report_losses(const struct recording *recording)
{
	struct sampler_losses losses = sampler_losses(recording->pipeline.sampler);

	recording->profile->dropped = losses.dropped;
	if (losses.dropped)
		log_line("samples came faster than they could be read; lower -F or --max-stack");
	if (losses.throttles)
		log_line("the kernel paused sampling %" PRIu64 " times; lower -F",
			 losses.throttles);
	if (losses.unfollowed)
		log_line("%" PRIu64
			 " child processes were not sampled: too many were alive at once",
			 losses.unfollowed);
	if (!recording->profile->samples)
		log_line("the target used no CPU time; jitprof does not sample threads that wait");
	else if (!recording->pipeline.tracker.saw_jit_files)
		log_line("no jitdump or perf map was found, so only native code is named");
}

static void release(struct recording *recording)
{
	if (recording->pipeline.sampler)
		pipeline_deinit(&recording->pipeline);
	switchboard_deinit(&recording->switchboard);
	janitor_deinit(&recording->janitor);
	stop_deinit(&recording->stop);
	profile_deinit(&recording->windows.open);
	array_free(&recording->targets);
	free(recording);
}

struct recording *recording_create(const struct recording_options *options, struct profile *profile,
				   struct error *error)
{
	struct recording *recording = alloc_one(struct recording);

	recording->options = options;
	recording->profile = profile;
	profile->period = SECOND / options->sampling.frequency;
	stop_init(&recording->stop, options->launch ? options->launch->pid : 0);
	switchboard_init(&recording->switchboard, options->may_enable, is_wide(recording));
	recording->windows =
		(struct windows){ options->interval, options->courier, .total = profile,
				  .keeps_stacks = options->keeps_stacks };
	profile_init(&recording->windows.open);
	janitor_init(&recording->janitor, options->launch);
	if (find_targets(recording, error) &&
	    pipeline_init(&recording->pipeline, &options->sampling, &options->resolving,
			  options->interval ? &recording->windows.open : profile, error) &&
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
	pipeline_finish(&recording->pipeline);
	if (recording->options->interval)
		windows_close(&recording->windows, &recording->pipeline,
			      recording->started + recording->profile->duration);
	switchboard_close(&recording->switchboard);
	resolver_finish(&recording->pipeline.resolver);
	report_losses(recording);
}

void recording_destroy(struct recording *recording)
{
	if (recording->options->launch) {
		while (!stop_is_due(&recording->stop))
			pipeline_run(&recording->pipeline, recording->stop.epoll, UINT64_MAX);
		pipeline_finish(&recording->pipeline);
	}
	release(recording);
}
