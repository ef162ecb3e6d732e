/* jitprof record: sample processes and write their profile. */
#include <signal.h>
#include <sys/resource.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/outputs.h"
#include "record/recording.h"

#define DEFAULT_FREQUENCY 99
#define MAX_FREQUENCY 100000
#define DEFAULT_DEPTH 2048
#define DEFAULT_STACK (256 * KIB)

enum {
	THREADS = 256,
	JITDUMP,
	MAX_DEPTH,
	MAX_STACK
};

static const struct option long_options[] = {
	{ "pid", required_argument, NULL, 'p' },
	{ "frequency", required_argument, NULL, 'F' },
	{ "duration", required_argument, NULL, 'd' },
	{ "output", required_argument, NULL, 'o' },
	{ "format", required_argument, NULL, 'f' },
	{ "threads", no_argument, NULL, THREADS },
	{ "jitdump", required_argument, NULL, JITDUMP },
	{ "max-depth", required_argument, NULL, MAX_DEPTH },
	{ "max-stack", required_argument, NULL, MAX_STACK },
	{ 0 },
};

/* Blanks separate pids too, so that -p "$(pidof node)" works. */
static void add_pids(struct recording_options *options, char *list)
{
	if (!list[strspn(list, ", \n")])
		usage_error("-p got no pid; find the right one with ps or pgrep");
	for (char *rest, *pid = strtok_r(list, ", \n", &rest); pid;
	     pid = strtok_r(NULL, ", \n", &rest))
		*array_add(&options->pids) = (pid_t)parse_integer("-p", pid, 1, INT32_MAX);
}

static void apply_option(int option, struct recording_options *options, struct outputs *outputs)
{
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

static void parse(int argc, char **argv, struct recording_options *options, struct outputs *outputs)
{
	options->sampling =
		(struct sampler_options){ DEFAULT_FREQUENCY, DEFAULT_STACK, DEFAULT_DEPTH };
	for (int option; (option = next_option(argc, argv, "+:p:F:d:o:f:", long_options)) != -1;)
		apply_option(option, options, outputs);
	options->resolving.max_depth = options->sampling.max_depth;

	if (optind < argc)
		usage_error("unexpected argument '%s'; see jitprof --help", argv[optind]);
	if (!options->pids.count)
		usage_error("nothing to profile; give -p PID, or see jitprof --help");
	if (options->jitdump && options->pids.count > 1)
		usage_error("--jitdump describes one process; give one pid with it");
}

static struct owner sudo_user(void)
{
	const char *uid = getenv("SUDO_UID"), *gid = getenv("SUDO_GID");

	if (geteuid() || !uid || !gid)
		return (struct owner){ (uid_t)-1, (gid_t)-1 };
	return (struct owner){ (uid_t)strtoul(uid, NULL, 10), (gid_t)strtoul(gid, NULL, 10) };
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
	CLEANUP(profile_deinit) struct profile profile = { 0 };
	struct error error;
	char summary[256];

	prepare_self();
	if (!outputs_open(outputs, sudo_user(), &error) ||
	    !recording_run(options, &profile, &error))
		return report_failure(&error);

	bool written = outputs_write(outputs, &profile);

	profile_describe(&profile, summary, sizeof(summary));
	log_line("%s", summary);
	return written ? EXIT_SUCCESS : EXIT_FAILURE;
}

int command_record(int argc, char **argv)
{
	CLEANUP(outputs_deinit) struct outputs outputs = { 0 };
	struct recording_options options = { 0 };

	parse(argc, argv, &options, &outputs);

	int status = record(&options, &outputs);

	array_free(&options.pids);
	return status;
}
