/* jitprof record: sample processes and write their profile. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/outputs.h"
#include "record/recording.h"
#include "sampler/requirements.h"

#define DEFAULT_FREQUENCY 99
#define MAX_FREQUENCY 100000

enum {
	THREADS = 256,
	JITDUMP,
	MAX_DEPTH,
	MAX_STACK,
	TIERS,
	RAW_NAMES,
	LINES,
	SYMBOL,
	ENABLE,
	NO_ENABLE
};

static const struct option long_options[] = {
	{ "pid", required_argument, NULL, 'p' },
	{ "frequency", required_argument, NULL, 'F' },
	{ "duration", required_argument, NULL, 'd' },
	{ "output", required_argument, NULL, 'o' },
	{ "format", required_argument, NULL, 'f' },
	{ "threads", no_argument, NULL, THREADS },
	{ "tiers", no_argument, NULL, TIERS },
	{ "raw-names", no_argument, NULL, RAW_NAMES },
	{ "lines", no_argument, NULL, LINES },
	{ "symbol", required_argument, NULL, SYMBOL },
	{ "enable", no_argument, NULL, ENABLE },
	{ "no-enable", no_argument, NULL, NO_ENABLE },
	{ "jitdump", required_argument, NULL, JITDUMP },
	{ "max-depth", required_argument, NULL, MAX_DEPTH },
	{ "max-stack", required_argument, NULL, MAX_STACK },
	{ 0 },
};

struct request {
	struct recording_options options;
	struct outputs outputs;
	regex_t symbol;
};

static void request_deinit(struct request *request)
{
	outputs_deinit(&request->outputs);
	array_free(&request->options.pids);
	if (request->options.resolving.symbol)
		regfree(&request->symbol);
}

static void set_symbol(struct request *request, const char *pattern)
{
	char why[128];

	if (request->options.resolving.symbol)
		usage_error("--symbol was given twice; join the patterns with |");

	int code = regcomp(&request->symbol, pattern, REG_EXTENDED | REG_NOSUB);

	if (code) {
		regerror(code, &request->symbol, why, sizeof(why));
		usage_error("bad pattern '%s' for --symbol: %s; put \\ before a bracket or a star "
			    "to match it",
			    pattern, why);
	}
	request->options.resolving.symbol = &request->symbol;
}

/* Blanks separate pids too, so that -p "$(pidof node)" works. */
static void add_pids(struct recording_options *options, char *list)
{
	if (!list[strspn(list, ", \n")])
		usage_error("-p got no pid; find the right one with ps or pgrep");
	for (char *rest, *pid = strtok_r(list, ", \n", &rest); pid;
	     pid = strtok_r(NULL, ", \n", &rest))
		*array_add(&options->pids) = (pid_t)parse_integer("-p", pid, 1, INT32_MAX);
}

static void apply_option(int option, struct request *request)
{
	struct recording_options *options = &request->options;
	struct outputs *outputs = &request->outputs;

	switch (option) {
	case 'p':
		add_pids(options, optarg);
		break;
	case 'F':
		options->sampling.frequency =
			(unsigned)parse_integer("-F", optarg, 1, MAX_FREQUENCY);
		break;
	case 'd':
		options->duration = parse_seconds("-d", optarg);
		break;
	case 'o':
		*array_add(&outputs->paths) = optarg;
		break;
	case 'f':
		outputs_set_format(outputs, optarg);
		break;
	case THREADS:
		options->resolving.by_thread = true;
		break;
	case TIERS:
	case RAW_NAMES:
		/* Raw names keep tiers apart too. */
		options->resolving.name_style = MAX(options->resolving.name_style,
						    option == TIERS ? NAMES_WITH_TIERS : NAMES_RAW);
		break;
	case LINES:
		options->resolving.with_lines = true;
		break;
	case SYMBOL:
		set_symbol(request, optarg);
		break;
	case ENABLE:
	case NO_ENABLE:
		options->may_enable = option == ENABLE;
		break;
	case JITDUMP:
		options->jitdump = optarg;
		break;
	case MAX_DEPTH:
		options->sampling.max_depth =
			(unsigned)parse_integer("--max-depth", optarg, 1, SAMPLE_LINKS_MAX);
		break;
	case MAX_STACK:
		options->sampling.stack_bytes = (unsigned)parse_size(
			"--max-stack", optarg, SAMPLER_STACK_MIN, SAMPLER_STACK_MAX);
		break;
	}
}

static void parse(int argc, char **argv, struct request *request)
{
	struct recording_options *options = &request->options;

	options->sampling = (struct sampler_options){ DEFAULT_FREQUENCY, SAMPLER_DEFAULT_STACK,
						      SAMPLER_DEFAULT_DEPTH };
	options->may_enable = true;
	for (int option; (option = next_option(argc, argv, "+:p:F:d:o:f:", long_options)) != -1;)
		apply_option(option, request);
	options->resolving.max_depth = options->sampling.max_depth;

	request->outputs.is_stdout_taken = optind < argc;
	if (optind < argc && strcmp(argv[optind - 1], "--") != 0)
		usage_error("unexpected argument '%s'; to run a command, put -- before it",
			    argv[optind]);
	if (optind < argc && options->pids.count)
		usage_error("-p and a command cannot go together; give one or the other");
	if (optind == argc && !options->pids.count)
		usage_error("nothing to profile; give -p PID or -- COMMAND, or see jitprof --help");
	if (options->jitdump && options->pids.count > 1)
		usage_error("--jitdump describes one process; give one pid with it");
}

static void prepare_self(void)
{
	struct rlimit files;

	/* A closed pipe or a size limit must fail one write, not lose every output. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* We hold copies of other processes' stacks. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	/* Every mapped file is kept open, in case it is deleted. */
	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
}

static int record(const struct recording_options *options, struct outputs *outputs)
{
	CLEANUP(profile_deinit) struct profile profile;
	struct error error;
	char summary[256];

	profile_init(&profile);
	prepare_self();

	struct recording *recording = recording_create(options, &profile, &error);

	if (!recording)
		return report_failure(&error);
	recording_run(recording);

	bool written = outputs_write(outputs, &profile);

	profile_describe(&profile, summary, sizeof(summary));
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

static int record_command(struct recording_options options, struct outputs *outputs, char **command)
{
	struct launch launch;
	struct error error;

	if (!require_privileges(&error))
		return report_failure(&error);
	options.launch = &launch;

	int ours = launch_init(&launch, command, options.may_enable, &error)
			   ? record(&options, outputs)
			   : report_failure(&error);

	launch_deinit(&launch);
	return launch.status ? end_like(launch.status) : ours;
}

int command_record(int argc, char **argv)
{
	CLEANUP(request_deinit) struct request request = { 0 };
	struct resolver_options *resolving = &request.options.resolving;
	struct error error;

	parse(argc, argv, &request);
	if (!outputs_open(&request.outputs, user_behind_sudo(), &error))
		return report_failure(&error);
	resolving->with_history = outputs_have(&request.outputs, FORMAT_USES_HISTORY);
	resolving->with_versions = outputs_have(&request.outputs, FORMAT_USES_VERSIONS);
	if (resolving->symbol && !resolving->with_versions)
		usage_error(
			"--symbol chooses what to annotate; add -f annotate, or an HTML output");
	if (optind < argc)
		return record_command(request.options, &request.outputs, argv + optind);
	return record(&request.options, &request.outputs);
}
