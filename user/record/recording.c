#include "record/recording.h"

#include <inttypes.h>

#include "base/log.h"
#include "record/stop.h"

#define STATUS_INTERVAL (250 * MILLISECOND)

struct recording {
	const struct recording_options *options;
	struct profile *profile;
	struct pipeline pipeline;
	struct stop stop;
	ARRAY(pid_t) targets;
	uint64_t started;
};

/* People copy thread ids out of top(1). */
static bool find_process(pid_t id, pid_t *pid, struct error *error)
{
	struct proc proc;

	if (!proc_open(&proc, id, error))
		return false;
	proc_close(&proc);
	*pid = proc.group;
	if (*pid != id)
		log_line("%d is a thread; profiling its whole process, %d", id, *pid);
	return true;
}

static bool attach(struct recording *recording, pid_t pid, struct error *error)
{
	const char *jitdump = recording->options->jitdump;
	struct process *process = tracker_attach(&recording->pipeline.tracker, pid, error);

	return process && stop_watch(&recording->stop, pid, error) &&
	       (!jitdump || jit_files_name_dump(&process->jit, jitdump, error));
}

static bool start(struct recording *recording, struct error *error)
{
	struct pipeline *pipeline = &recording->pipeline;

	for (size_t i = 0; i < recording->targets.count; i++)
		if (!attach(recording, recording->targets.items[i], error))
			return false;
	pipeline_catch_up(pipeline);
	recording->started = pipeline_now(pipeline);
	for (size_t i = 0; i < recording->targets.count; i++)
		if (!sampler_add_target(pipeline->sampler, recording->targets.items[i], error))
			return false;
	return true;
}

static void announce(const struct recording *recording)
{
	const struct recording_options *options = recording->options;
	char who[64], until[64] = "until Ctrl-C";

	if (recording->targets.count == 1)
		snprintf(who, sizeof(who), "process %d", recording->targets.items[0]);
	else
		snprintf(who, sizeof(who), "%zu processes", recording->targets.count);
	if (options->duration)
		snprintf(until, sizeof(until), "for %g s", (double)options->duration / SECOND);
	log_line("sampling %s at %u Hz %s", who, options->sampling.frequency, until);
}

static void show_status(const struct recording *recording, uint64_t now)
{
	const struct profile *profile = recording->profile;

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
		if (now >= next_status) {
			show_status(recording, now);
			next_status = now + STATUS_INTERVAL;
		}
		pipeline_run(&recording->pipeline, recording->stop.epoll, deadline);
		now = pipeline_now(&recording->pipeline);
	}
	log_clear_status();
	recording->profile->duration = now - recording->started;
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

static bool run(struct recording *recording, struct error *error)
{
	const struct recording_options *options = recording->options;

	for (size_t i = 0; i < options->pids.count; i++)
		if (!find_process(options->pids.items[i], array_add(&recording->targets), error))
			return false;
	if (!pipeline_init(&recording->pipeline, &options->sampling, &options->resolving,
			   recording->profile, error))
		return false;

	bool started = start(recording, error);

	if (started) {
		announce(recording);
		sample_until_stopped(recording);
		pipeline_finish(&recording->pipeline);
		report_losses(recording);
	}
	pipeline_deinit(&recording->pipeline);
	return started;
}

bool recording_run(const struct recording_options *options, struct profile *profile,
		   struct error *error)
{
	struct recording recording = { .options = options, .profile = profile };

	profile->frequency = options->sampling.frequency;
	stop_init(&recording.stop);

	bool succeeded = run(&recording, error);

	stop_deinit(&recording.stop);
	array_free(&recording.targets);
	return succeeded;
}
