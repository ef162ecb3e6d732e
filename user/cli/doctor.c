/* jitprof doctor: what stands between this machine, or one process, and a good profile. */
#include <inttypes.h>
#include <stdarg.h>
#include <sys/utsname.h>

#include "arch/counter.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/command.h"
#include "control/advice.h"
#include "control/switcher.h"
#include "record/pipeline.h"
#include "record/profile_sink.h"
#include "sampler/requirements.h"
#include "sampler/tick_reads.h"

#define TRIAL_FREQUENCY 499
#define TRIAL_SAMPLES 200
#define TRIAL_TIME SECOND
#define ENOUGH_WHOLE 90.0

enum verdict {
	FINE,
	NOTE,
	PROBLEM
};

struct checkup {
	struct pipeline pipeline;
	struct profile profile;
	struct profile_sink sink;
	struct process *process;
	bool awaits_switch; /* its code is not described yet, but would be in a recording */
	unsigned problems;
};

__attribute__((format(printf, 4, 5))) static void
report(struct checkup *checkup, enum verdict verdict, const char *topic, const char *format, ...)
{
	static const char *const verdicts[] = { "ok", "note", "PROBLEM" };
	va_list args;

	va_start(args, format);

	AUTO_FREE char *clean = text_format_clean(format, args);

	va_end(args);
	printf("%-8s %-11s %s\n", verdicts[verdict], topic, clean);
	checkup->problems += verdict == PROBLEM;
}

static void require(struct checkup *checkup, const char *topic, bool (*test)(struct error *),
		    const char *finding)
{
	struct error error;
	bool passed = test(&error);

	report(checkup, passed ? FINE : PROBLEM, topic, "%s", passed ? finding : error.message);
}

/* Returns whether the pipeline is running. */
static bool check_machine(struct checkup *checkup)
{
	const struct pipeline_options options = {
		.sampling = { .frequency = TRIAL_FREQUENCY,
			      .stack_bytes = SAMPLER_DEFAULT_STACK,
			      .max_depth = SAMPLER_DEFAULT_DEPTH,
			      .with_tasks = true },
		.resolving.max_depth = SAMPLER_DEFAULT_DEPTH,
		.readable = runtimes,
	};
	const char *limit = tick_reads_warning(tick_reads_here());
	struct utsname system;
	struct error error;

	uname(&system);
	if (require_privileges(&error))
		require(checkup, "kernel", require_kernel, system.release);
	else
		report(checkup, NOTE, "kernel", "%s; its BPF cannot be tried without privileges",
		       system.release);
	if (limit)
		report(checkup, NOTE, "kernel", "%s", limit);
	require(checkup, "kernel", require_btf, "it offers BTF");
	require(checkup, "kernel", require_proc, "/proc shows this PID namespace");
	require(checkup, "privileges", require_privileges, "enough to sample");
	if (checkup->problems)
		return false;

	bool started = pipeline_init(&checkup->pipeline, &options, &checkup->profile, &error);

	report(checkup, started ? FINE : PROBLEM, "sampler", "%s",
	       started ? "the BPF program loads, and the CPU clock runs it" : error.message);
	return started;
}

static void check_runtime(struct checkup *checkup, const struct runtime *runtime)
{
	const struct late_switch *method = runtime->late_switch;
	struct process *process = checkup->process;
	struct switch_target target = process_as_target(process);
	bool is_read = process->read_runtimes & runtime_as_set(runtime);
	enum switch_state state = SWITCH_USERS;
	struct error error;

	if (method && !is_read)
		state = switcher_check(&target, runtime, &error);
	if (is_read) {
		report(checkup, FINE, "runtime",
		       "%s; its names are read from its memory, with no flags%s", runtime->name,
		       method ? " and no agent" : "");
	} else if (state == SWITCH_OFF) {
		checkup->awaits_switch = true;
		report(checkup, FINE, "runtime", "%s; a recording will switch it on through %s",
		       runtime->name, method->method);
	} else if (state != SWITCH_USERS) {
		report(checkup, PROBLEM, "runtime", "%s cannot be switched on: %s", runtime->name,
		       error.message);
	} else if (method || process_has_log(process)) {
		report(checkup, FINE, "runtime", "%s, describing its code", runtime->name);
	} else {
		AUTO_FREE char *advice = advice_to_restart(runtime, process, false);

		report(checkup, runtime->advice ? NOTE : PROBLEM, "runtime", "%s", advice);
	}
}

static void check_dump(struct checkup *checkup, const struct jit_dump *dump,
		       const struct unflushed *unflushed, bool has_map)
{
	const struct jit_reader *reader = &dump->reader;
	bool is_stuck = jit_dump_is_behind(dump, dump->polled) && !unflushed->has_held;

	if (dump->failed)
		report(checkup, PROBLEM, "dump",
		       "%s is unreadable; have the runtime write a perf map", reader->path);
	else if (dump->skipped_bytes || reader->searching)
		report(checkup, PROBLEM, "dump",
		       "%s is damaged in places; see jitprof dump, and restart "
		       "the process to be sure of every name",
		       reader->path);
	else if (is_stuck && !has_map)
		report(checkup, PROBLEM, "dump",
		       "%s ends inside a record, and the rest is out of reach; "
		       "have the runtime write a perf map as well",
		       reader->path);
	else
		report(checkup, FINE, "dump", "%s: %" PRIu64 " records%s", reader->path,
		       dump->records,
		       unflushed->has_held ? ", the newest read from the process's buffer" : "");

	if (dump->warned_clock)
		report(checkup, PROBLEM, "clock",
		       "its timestamps fit no known clock, so reused "
		       "addresses lose their names; have the writer use CLOCK_MONOTONIC");
	else if (dump->newest)
		report(checkup, FINE, "clock", "%s%s",
		       dump->timebase.is_counter ? ARCH_COUNTER_NAME : "CLOCK_MONOTONIC",
		       dump->writer->clock_offset ? ", in a time namespace" : "");
}

static void check_files(struct checkup *checkup, const struct jit_files *files)
{
	const struct jit_index *index = &files->index;

	for (size_t i = 0; i < index->dumps.count; i++)
		check_dump(checkup, index->dumps.items[i], &files->dumps.unflushed.items[i],
			   index->map);
	if (index->map)
		report(checkup, FINE, "dump", "%s: %" PRIu64 " lines", index->map->path,
		       index->map->good_lines);
	if (index->map && !index->dumps.count)
		report(checkup, NOTE, "clock",
		       "a perf map has none; its lines are dated as they appear");
	if (files->inherited)
		check_files(checkup, files->inherited);
}

static void check_unwinding(struct checkup *checkup)
{
	const struct profile *profile = &checkup->profile;
	double whole = percent(profile->samples - profile->truncated_samples, profile->samples);

	if (!profile->samples)
		report(checkup, NOTE, "unwinding",
		       "not tried: the process is idle; ask again under load");
	else if (whole >= ENOUGH_WHOLE)
		report(checkup, FINE, "unwinding", "%.0f%% of %" PRIu64 " trial stacks are whole",
		       whole, profile->samples);
	else if (checkup->awaits_switch)
		report(checkup, NOTE, "unwinding",
		       "cannot be judged until the runtime is switched on");
	else
		report(checkup, PROBLEM, "unwinding",
		       "only %.0f%% of %" PRIu64 " trial stacks are whole; "
		       "if they are deep, raise --max-stack and --max-depth, or else give the code "
		       "under [truncated] unwind information or frame pointers",
		       whole, profile->samples);
}

static void check_process(struct checkup *checkup, pid_t pid)
{
	struct pipeline *pipeline = &checkup->pipeline;
	const struct runtime *runtime;
	struct error error;

	if (!proc_find_group(pid, &pid, &error) ||
	    !(checkup->process = tracker_attach(&pipeline->tracker, pid, &error)) ||
	    !sampler_add_target(pipeline->sampler, pid, &error)) {
		report(checkup, PROBLEM, "process", "%s", error.message);
		return;
	}
	checkup->process->references++;
	pipeline_read_logs(pipeline, 3 * SECOND);
	for (runtime_set set = checkup->process->runtimes; (runtime = runtime_next(&set));)
		check_runtime(checkup, runtime);
	if (!checkup->process->runtimes)
		report(checkup, NOTE, "runtime", "none that jitprof knows");

	uint64_t deadline = pipeline_now(pipeline) + TRIAL_TIME;

	pipeline_add_sink(pipeline, &checkup->sink.sink);
	sampler_start(pipeline->sampler);
	while (pipeline->queue.received < TRIAL_SAMPLES && pipeline_now(pipeline) < deadline)
		pipeline_turn(pipeline, -1, deadline);
	pipeline_end(pipeline);
	check_files(checkup, &checkup->process->jit);
	if (!process_has_log(checkup->process) && !checkup->process->read_runtimes)
		report(checkup, NOTE, "dump", "no jitdump or perf map at present");
	check_unwinding(checkup);
	process_release(checkup->process);
}

int command_doctor(int argc, char **argv)
{
	static const struct option options[] = { { "pid", required_argument, NULL, 'p' }, { 0 } };
	struct checkup checkup = { 0 };
	pid_t pid = 0;

	profile_init(&checkup.profile);
	profile_sink_init(&checkup.sink, &checkup.profile);
	while (next_option(argc, argv, ":p:", options) != -1)
		pid = (pid_t)parse_integer("-p", optarg, 1, INT32_MAX);
	if (optind < argc)
		usage_error("unexpected argument '%s'; give a process with -p PID", argv[optind]);
	if (check_machine(&checkup)) {
		if (pid)
			check_process(&checkup, pid);
		pipeline_deinit(&checkup.pipeline);
	}
	profile_sink_deinit(&checkup.sink);
	profile_deinit(&checkup.profile);
	return finish_stdout() || checkup.problems ? EXIT_FAILURE : EXIT_SUCCESS;
}
