/* jitprof record: sample processes and write their profile. */
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/request.h"
#include "cli/view_options.h"
#include "sampler/requirements.h"

static void prepare_self(void)
{
	struct rlimit files;

	/* A closed pipe or a size limit must fail one write, not lose every output. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* We hold copies of other processes' stacks. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	/* Samples come and go by the megabyte. Pages that have been freed should serve again. */
	mallopt(M_MMAP_THRESHOLD, 8 * MIB);
	mallopt(M_TRIM_THRESHOLD, 16 * MIB);
	/* Every mapped file is kept open, in case it is deleted. */
	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
}

static bool finish_delivery(struct recording_options *options)
{
	return !options->windows.writer || window_writer_destroy(options->windows.writer);
}

static int record(struct request *request)
{
	CLEANUP(console_deinit) struct console console = { .real = -1 };
	struct recording_options own = request->options, *options = &own;
	CLEANUP(profile_deinit) struct profile profile;
	struct error error;
	char summary[256];

	profile_init(&profile);
	prepare_self();
	options->console = &console;
	if (!console_init(&console, &error))
		return report_failure(&error);
	if (options->windows.interval &&
	    !(options->windows.writer = window_writer_create(&request->delivery, &error)))
		return report_failure(&error);

	struct recording *recording = recording_create(options, &profile, &error);

	if (!recording) {
		report_failure(&error);
		finish_delivery(options);
		return EXIT_FAILURE;
	}
	recording_run(recording);
	profile_describe(&profile, summary, sizeof(summary));

	AUTO_FREE char *unnamed = recording_describe_unnamed(recording);

	if (options->windows.keeps_stacks)
		view_options_show(&request->view, &profile);
	/* Stdout may be the same pipe. */
	console_flush(&console);

	bool written = !options->windows.keeps_stacks || outputs_write(&request->outputs, &profile);

	written &= finish_delivery(options);
	if (unnamed)
		log_line("%s", unnamed);
	log_line("%s", summary);
	recording_destroy(recording);
	return written ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* A shell tells a command that was killed from one that exited, so we are killed likewise. */
static int end_like(int status)
{
	sigset_t fatal;

	if (!WIFSIGNALED(status))
		return WEXITSTATUS(status);
	sigemptyset(&fatal);
	sigaddset(&fatal, WTERMSIG(status));
	signal(WTERMSIG(status), SIG_DFL);
	sigprocmask(SIG_UNBLOCK, &fatal, NULL);
	raise(WTERMSIG(status));
	return 128 + WTERMSIG(status);
}

static int record_command(struct request *request)
{
	bool asks_for_logs = request->options.may_enable && !request->options.pipeline.readable;
	struct launch launch;
	struct error error;

	if (!require_privileges(&error))
		return report_failure(&error);
	request->options.launch = &launch;

	int ours = launch_init(&launch, request->command, asks_for_logs, &error)
			   ? record(request)
			   : report_failure(&error);

	request->options.launch = NULL;
	launch_deinit(&launch);
	return launch.status ? end_like(launch.status) : ours;
}

/* With windows, each -o gets the whole run. With nowhere else to go, they go to standard output. */
static bool open_outputs(struct request *request, struct error *error)
{
	struct recording_options *options = &request->options;
	struct outputs *outputs = &request->outputs;
	bool is_delivered = request->delivery.archive.path || request->delivery.push_url;

	options->windows.keeps_stacks =
		!options->windows.interval || outputs->paths.count ||
		(is_delivered ? outputs->format != NULL : request->command != NULL);
	outputs->has_no_code = options->windows.interval;
	if (options->windows.keeps_stacks)
		return outputs_open(outputs, error);
	return is_delivered || (request->delivery.stream = outputs_open_stream(outputs, error));
}

int command_record(int argc, char **argv)
{
	CLEANUP(request_deinit) struct request request = { 0 };
	struct error error;

	request_parse(&request, argc, argv);
	if (!open_outputs(&request, &error) ||
	    (request.delivery.push_url &&
	     !credentials_load(&request.delivery.credentials, request.credentials_path, &error)))
		return report_failure(&error);
	request.options.with_activity =
		request.options.windows.keeps_stacks &&
		outputs_have(&request.outputs, FORMAT_USES_TIMES | FORMAT_USES_ORDER);
	request.options.with_history = !request.options.windows.interval &&
				       outputs_have(&request.outputs, FORMAT_USES_HISTORY);
	request.options.with_versions = !request.options.windows.interval &&
					outputs_have(&request.outputs, FORMAT_USES_VERSIONS);
	request.options.pipeline.reading.with_code = request.options.with_versions;
	if (request.options.symbol && !request.options.with_versions)
		usage_error("--symbol chooses what to annotate; give -f annotate or an HTML "
			    "output, and no windows");
	return request.command ? record_command(&request) : record(&request);
}
