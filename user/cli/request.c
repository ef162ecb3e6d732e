#include "cli/request.h"

#include "base/text.h"
#include "cli/arguments.h"

#define DEFAULT_FREQUENCY 99
#define CONTINUOUS_FREQUENCY 19
#define MAX_FREQUENCY 100000
#define DEFAULT_INTERVAL (10 * SECOND)
#define SHORTEST_INTERVAL (10 * MILLISECOND)
/* With ours and its own, that is within Pyroscope's 30. */
#define MAX_USER_LABELS 16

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
	NO_ENABLE,
	CGROUP,
	LABEL,
	INTERVAL,
	OUT_DIR,
	KEEP,
	MAX_SIZE,
	PUSH,
	PUSH_CREDENTIALS,
	METRICS_FILE,
};

static const struct option long_options[] = {
	{ "pid", required_argument, NULL, 'p' },
	{ "all", no_argument, NULL, 'a' },
	{ "cgroup", required_argument, NULL, CGROUP },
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
	{ "label", required_argument, NULL, LABEL },
	{ "interval", required_argument, NULL, INTERVAL },
	{ "out-dir", required_argument, NULL, OUT_DIR },
	{ "keep", required_argument, NULL, KEEP },
	{ "max-size", required_argument, NULL, MAX_SIZE },
	{ "push", required_argument, NULL, PUSH },
	{ "push-credentials", required_argument, NULL, PUSH_CREDENTIALS },
	{ "metrics-file", required_argument, NULL, METRICS_FILE },
	{ 0 },
};

void request_deinit(struct request *request)
{
	outputs_deinit(&request->outputs);
	array_free(&request->options.pids);
	array_free(&request->labels);
	credentials_deinit(&request->delivery.credentials);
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

static void add_label(struct request *request, struct label_text label)
{
	if (!strcmp(label.key, LABEL_COMM) || !strcmp(label.key, LABEL_PID) ||
	    !strcmp(label.key, LABEL_THREAD) || text_after(label.key, "__"))
		usage_error("the label %s is reserved; choose another key", label.key);
	for (size_t i = 0; i < request->labels.count; i++)
		if (!strcmp(request->labels.items[i].key, label.key))
			usage_error("the label %s was given twice; keep one", label.key);
	if (request->labels.count == MAX_USER_LABELS)
		usage_error("too many labels; give at most %d", MAX_USER_LABELS);
	*array_add(&request->labels) = label;
}

/* Each of these three ignores the options of the others. */

static void apply_sampling_option(int option, struct request *request)
{
	struct recording_options *options = &request->options;
	struct sampler_options *sampling = &options->sampling;

	switch (option) {
	case 'p':
		request->scopes += !options->pids.count;
		add_pids(options, optarg);
		break;
	case 'a':
	case CGROUP:
		request->scopes++;
		sampling->scope = option == CGROUP ? SCOPE_CGROUP : SCOPE_ALL;
		sampling->cgroup = optarg;
		break;
	case 'F':
		sampling->frequency = (unsigned)parse_integer("-F", optarg, 1, MAX_FREQUENCY);
		break;
	case 'd':
		options->duration = parse_duration("-d", optarg);
		break;
	case ENABLE:
	case NO_ENABLE:
		request->enable = option;
		break;
	case JITDUMP:
		options->jitdump = optarg;
		break;
	case MAX_DEPTH:
		sampling->max_depth =
			(unsigned)parse_integer("--max-depth", optarg, 1, SAMPLE_LINKS_MAX);
		break;
	case MAX_STACK:
		sampling->stack_bytes = (unsigned)parse_size("--max-stack", optarg,
							     SAMPLER_STACK_MIN, SAMPLER_STACK_MAX);
		break;
	}
}

static void apply_output_option(int option, struct request *request)
{
	struct resolver_options *resolving = &request->options.resolving;

	switch (option) {
	case 'o':
		*array_add(&request->outputs.paths) = optarg;
		break;
	case 'f':
		outputs_set_format(&request->outputs, optarg);
		break;
	case THREADS:
		resolving->by_thread = true;
		break;
	case TIERS:
	case RAW_NAMES:
		/* Raw names keep tiers apart too. */
		resolving->name_style =
			MAX(resolving->name_style, option == TIERS ? NAMES_WITH_TIERS : NAMES_RAW);
		break;
	case LINES:
		resolving->with_lines = true;
		break;
	case SYMBOL:
		set_symbol(request, optarg);
		break;
	case LABEL:
		add_label(request, parse_label(optarg));
		break;
	}
}

static void apply_window_option(int option, struct request *request)
{
	struct courier_options *delivery = &request->delivery;

	switch (option) {
	case INTERVAL:
		request->options.interval = parse_duration("--interval", optarg);
		if (request->options.interval < SHORTEST_INTERVAL)
			usage_error("--interval %s is too short; give 0.01 or more", optarg);
		break;
	case OUT_DIR:
		delivery->archive.path = optarg;
		break;
	case KEEP:
		delivery->archive.keep = parse_duration("--keep", optarg);
		break;
	case MAX_SIZE:
		delivery->archive.max_size = parse_size("--max-size", optarg, KIB, UINT64_MAX);
		break;
	case PUSH:
		delivery->push_url = optarg;
		break;
	case PUSH_CREDENTIALS:
		request->credentials_path = optarg;
		break;
	case METRICS_FILE:
		delivery->metrics_path = optarg;
		break;
	}
}

static void check(const struct request *request)
{
	const struct recording_options *options = &request->options;
	const struct courier_options *delivery = &request->delivery;

	if (!request->scopes)
		usage_error("nothing to profile; give -p PID, -a, --cgroup PATH or -- COMMAND, or "
			    "see jitprof --help");
	if (request->scopes > 1)
		usage_error("-p, -a, --cgroup and a command cannot go together; give one of them");
	if (options->jitdump && options->pids.count != 1 && !request->command)
		usage_error("--jitdump describes one process; give one pid with it");
	if ((delivery->archive.keep || delivery->archive.max_size) && !delivery->archive.path)
		usage_error("--keep and --max-size bound a directory; add --out-dir DIR");
	if (request->credentials_path && !delivery->push_url)
		usage_error("--push-credentials has no server to go to; add --push URL");
}

static void fill_defaults(struct request *request)
{
	struct recording_options *options = &request->options;
	struct courier_options *delivery = &request->delivery;

	if (!options->interval &&
	    (delivery->archive.path || delivery->push_url || delivery->metrics_path))
		options->interval = DEFAULT_INTERVAL;
	if (!options->sampling.frequency)
		options->sampling.frequency =
			options->interval ? CONTINUOUS_FREQUENCY : DEFAULT_FREQUENCY;
	/* The user counts from a window's end. */
	if (delivery->archive.keep)
		delivery->archive.keep += options->interval;
	delivery->archive.owner = user_behind_sudo();
	options->may_enable = request->enable ? request->enable == ENABLE
					      : options->sampling.scope == SCOPE_TARGETS;
	options->resolving.max_depth = options->sampling.max_depth;
	options->resolving.labels = request->labels.items;
	options->resolving.label_count = request->labels.count;
	request->outputs.is_stdout_taken = request->command;
}

void request_parse(struct request *request, int argc, char **argv)
{
	request->options.sampling =
		(struct sampler_options){ 0, SAMPLER_DEFAULT_STACK, SAMPLER_DEFAULT_DEPTH };
	for (int option; (option = next_option(argc, argv, "+:p:aF:d:o:f:", long_options)) != -1;) {
		apply_sampling_option(option, request);
		apply_output_option(option, request);
		apply_window_option(option, request);
	}
	if (optind < argc && strcmp(argv[optind - 1], "--") != 0)
		usage_error("unexpected argument '%s'; to run a command, put -- before it",
			    argv[optind]);
	request->command = optind < argc ? argv + optind : NULL;
	request->scopes += optind < argc;
	check(request);
	fill_defaults(request);
}
