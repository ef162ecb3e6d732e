#include "cli/request.h"

#include "base/text.h"
#include "cli/arguments.h"
#include "cli/view_options.h"

#define DEFAULT_FREQUENCY 99
#define CONTINUOUS_FREQUENCY 19
#define MAX_FREQUENCY 100000
#define DEFAULT_INTERVAL (10 * SECOND)
#define SHORTEST_INTERVAL (10 * MILLISECOND)
/* With ours and its own, that is within Pyroscope's 30. */
#define MAX_USER_LABELS 16

enum {
	THREADS = 256,
	WALL,
	OFF_CPU,
	ASYNC,
	JITDUMP,
	MAX_DEPTH,
	MAX_STACK,
	TIERS,
	RAW_NAMES,
	LINES,
	NO_SOURCE_MAPS,
	ONLY_DUMPS,
	SYMBOL,
	ENABLE,
	NO_ENABLE,
	CGROUP,
	CHILDREN,
	LABEL,
	SERVICE_NAME_FROM,
	INTERVAL,
	OUT_DIR,
	KEEP,
	MAX_SIZE,
	PUSH,
	PUSH_CREDENTIALS,
	METRICS_FILE,
	OPTION_LIMIT,
};

static const struct option long_options[] = {
	{ "pid", required_argument, NULL, 'p' },
	{ "children", no_argument, NULL, CHILDREN },
	{ "all", no_argument, NULL, 'a' },
	{ "cgroup", required_argument, NULL, CGROUP },
	{ "frequency", required_argument, NULL, 'F' },
	{ "duration", required_argument, NULL, 'd' },
	{ "output", required_argument, NULL, 'o' },
	{ "format", required_argument, NULL, 'f' },
	{ "wall", no_argument, NULL, WALL },
	{ "off-cpu", no_argument, NULL, OFF_CPU },
	{ "async", no_argument, NULL, ASYNC },
	{ "threads", no_argument, NULL, THREADS },
	{ "tiers", no_argument, NULL, TIERS },
	{ "raw-names", no_argument, NULL, RAW_NAMES },
	{ "lines", no_argument, NULL, LINES },
	{ "no-source-maps", no_argument, NULL, NO_SOURCE_MAPS },
	{ "only-dumps", no_argument, NULL, ONLY_DUMPS },
	{ "symbol", required_argument, NULL, SYMBOL },
	{ "enable", no_argument, NULL, ENABLE },
	{ "no-enable", no_argument, NULL, NO_ENABLE },
	{ "jitdump", required_argument, NULL, JITDUMP },
	{ "max-depth", required_argument, NULL, MAX_DEPTH },
	{ "max-stack", required_argument, NULL, MAX_STACK },
	{ "label", required_argument, NULL, LABEL },
	{ "service-name-from", required_argument, NULL, SERVICE_NAME_FROM },
	{ "interval", required_argument, NULL, INTERVAL },
	{ "out-dir", required_argument, NULL, OUT_DIR },
	{ "keep", required_argument, NULL, KEEP },
	{ "max-size", required_argument, NULL, MAX_SIZE },
	{ "push", required_argument, NULL, PUSH },
	{ "push-credentials", required_argument, NULL, PUSH_CREDENTIALS },
	{ "metrics-file", required_argument, NULL, METRICS_FILE },
	VIEW_LONG_OPTIONS,
	{ 0 },
};

void request_deinit(struct request *request)
{
	outputs_deinit(&request->outputs);
	array_free(&request->options.pids);
	array_free(&request->labels);
	view_deinit(&request->view);
	credentials_deinit(&request->delivery.credentials);
	if (request->options.symbol)
		regfree(&request->symbol);
}

static void set_symbol(struct request *request, const char *pattern)
{
	if (request->options.symbol)
		usage_error("--symbol was given twice; join the patterns with |");
	parse_pattern("--symbol", pattern, &request->symbol);
	request->options.symbol = &request->symbol;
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
	if (text_is_any(label.key, LIST(LABEL_COMM, LABEL_PID, LABEL_THREAD)) ||
	    text_after(label.key, "__"))
		usage_error("the label %s is reserved; choose another key", label.key);
	/* The last value wins, so that the service's settings can override its unit. */
	for (EACH(old, &request->labels)) {
		if (!strcmp(old->key, label.key)) {
			*old = label;
			return;
		}
	}
	if (request->labels.count == MAX_USER_LABELS)
		usage_error("too many labels; give at most %d", MAX_USER_LABELS);
	*array_add(&request->labels) = label;
}

/* Each of these three ignores the options of the others. */

/* The options that can be repeated, whose order matters, or whose values need parsing. */
static void apply_option(int option, struct request *request)
{
	struct recording_options *options = &request->options;
	struct sampler_options *sampling = &options->pipeline.sampling;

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
	case 'o':
		*array_add(&request->outputs.paths) = optarg;
		break;
	case 'f':
		outputs_set_format(&request->outputs, optarg);
		break;
	case ENABLE:
	case NO_ENABLE:
		request->enable = option;
		break;
	case MAX_DEPTH:
		sampling->max_depth =
			(unsigned)parse_integer("--max-depth", optarg, 1, SAMPLE_LINKS_MAX);
		break;
	case MAX_STACK:
		sampling->stack_bytes = (unsigned)parse_size("--max-stack", optarg,
							     SAMPLER_STACK_MIN, SAMPLER_STACK_MAX);
		break;
	case SYMBOL:
		set_symbol(request, optarg);
		break;
	case LABEL:
		add_label(request, parse_label(optarg));
		break;
	case INTERVAL:
		options->windows.interval = parse_duration("--interval", optarg);
		if (options->windows.interval < SHORTEST_INTERVAL)
			usage_error("--interval %s is too short; give 0.01 or more", optarg);
		break;
	case KEEP:
		request->delivery.archive.keep = parse_duration("--keep", optarg);
		break;
	case MAX_SIZE:
		request->delivery.archive.max_size =
			parse_size("--max-size", optarg, KIB, UINT64_MAX);
		break;
	}
}

/* The rest. Both arrays are by option, and `values` has the last of each. */
static void apply_plain_options(const bool *given, const char *const *values,
				struct request *request)
{
	struct pipeline_options *pipeline = &request->options.pipeline;

	if (given[WALL] && given[OFF_CPU])
		usage_error("--wall includes what --off-cpu samples; give one of them");
	if (given[ASYNC] && given[ONLY_DUMPS])
		usage_error("--async finds tasks in a runtime's memory; leave out --only-dumps");
	if (given[ASYNC])
		pipeline->sampling.mode = SAMPLE_TASKS;
	if (given[WALL] || given[OFF_CPU])
		pipeline->sampling.mode = given[WALL] ? SAMPLE_ALL_THREADS : SAMPLE_WAITING_THREADS;
	/* Raw names keep tiers apart too. */
	if (given[RAW_NAMES] || given[TIERS])
		pipeline->resolving.name_style = given[RAW_NAMES] ? NAMES_RAW : NAMES_WITH_TIERS;
	pipeline->readable = given[ONLY_DUMPS] ? NULL : runtimes;
	pipeline->resolving.by_thread = given[THREADS];
	pipeline->resolving.service_key = values[SERVICE_NAME_FROM];
	/* Only its line tells one of a function's awaits from another. */
	pipeline->resolving.with_lines = pipeline->reading.with_lines =
		given[LINES] || given[ASYNC];
	pipeline->sampling.with_tasks = pipeline->reading.with_tasks = given[ASYNC];
	request->options.with_native_lines = given[LINES];
	pipeline->reading.without_source_maps = given[NO_SOURCE_MAPS];
	request->options.with_children = given[CHILDREN];
	request->options.jitdump = values[JITDUMP];
	request->delivery.archive.path = values[OUT_DIR];
	request->delivery.push_url = values[PUSH];
	request->delivery.metrics_path = values[METRICS_FILE];
	request->credentials_path = values[PUSH_CREDENTIALS];
}

static void check_service_key(const struct request *request, const char *key)
{
	if (text_is_any(key, LIST(LABEL_APP, LABEL_COMM, LABEL_RUNTIME, LABEL_CGROUP,
				  LABEL_CONTAINER, LABEL_SERVICE)))
		return;
	for (EACH(label, &request->labels))
		if (!strcmp(key, label->key))
			return;
	usage_error("no service can be named from the label '%s'; give app, comm, runtime, cgroup, "
		    "container_id or the key of a --label",
		    key);
}

static void check(const struct request *request)
{
	const struct recording_options *options = &request->options;
	const struct window_writer_options *delivery = &request->delivery;

	if (!request->scopes)
		usage_error("nothing to profile; give -p PID, -a, --cgroup PATH or -- COMMAND, or "
			    "see jitprof --help");
	if (request->scopes > 1)
		usage_error("-p, -a, --cgroup and a command cannot go together; give one of them");
	if (options->with_children && !options->pids.count)
		usage_error("--children goes only with -p; leave it out, as the others include "
			    "children");
	if (options->pipeline.resolving.service_key)
		check_service_key(request, options->pipeline.resolving.service_key);
	if (options->jitdump && options->pids.count != 1 && !request->command)
		usage_error("--jitdump describes one process; give one pid with it");
	if ((delivery->archive.keep || delivery->archive.max_size) && !delivery->archive.path)
		usage_error("--keep and --max-size bound a directory; add --out-dir DIR");
	for (EACH(label, &request->labels))
		if (options->pipeline.sampling.mode != SAMPLE_RUNNING_THREADS &&
		    !strcmp(label->key, LABEL_STATE))
			usage_error("the label state says how a thread waits; choose another key");
	if (request->credentials_path && !delivery->push_url)
		usage_error("--push-credentials has no server to go to; add --push URL");
}

static void fill_defaults(struct request *request)
{
	struct recording_options *options = &request->options;
	struct window_writer_options *delivery = &request->delivery;

	if (!options->windows.interval &&
	    (delivery->archive.path || delivery->push_url || delivery->metrics_path))
		options->windows.interval = DEFAULT_INTERVAL;
	if (!options->pipeline.sampling.frequency)
		options->pipeline.sampling.frequency =
			options->windows.interval ? CONTINUOUS_FREQUENCY : DEFAULT_FREQUENCY;
	/* The user counts from a window's end. */
	if (delivery->archive.keep)
		delivery->archive.keep += options->windows.interval;
	delivery->archive.owner = user_behind_sudo();
	options->may_enable = request->enable ? request->enable == ENABLE
					      : options->pipeline.sampling.scope == SCOPE_TARGETS;
	options->pipeline.resolving.max_depth = options->pipeline.sampling.max_depth;
	options->pipeline.resolving.with_states =
		options->pipeline.sampling.mode != SAMPLE_RUNNING_THREADS;
	options->pipeline.resolving.by_thread |= view_groups_by(&request->view, LABEL_THREAD);
	delivery->view = &request->view;
	options->pipeline.resolving.labels = request->labels.items;
	options->pipeline.resolving.label_count = request->labels.count;
	request->outputs.wants_table = request->view.callers || request->view.order;
	request->outputs.is_stdout_taken = request->command;
}

void request_parse(struct request *request, int argc, char **argv)
{
	const char *values[OPTION_LIMIT] = { 0 };
	bool given[OPTION_LIMIT] = { 0 };

	request->options.pipeline.sampling =
		(struct sampler_options){ 0, SAMPLER_DEFAULT_STACK, SAMPLER_DEFAULT_DEPTH };
	for (int option; (option = next_option(argc, argv, "+:p:aF:d:o:f:", long_options)) != -1;) {
		apply_option(option, request);
		view_options_apply(&request->view, option, optarg);
		if (option < OPTION_LIMIT) {
			given[option] = true;
			values[option] = optarg;
		}
	}
	apply_plain_options(given, values, request);
	if (optind < argc && strcmp(argv[optind - 1], "--") != 0)
		usage_error("unexpected argument '%s'; to run a command, put -- before it",
			    argv[optind]);
	request->command = optind < argc ? argv + optind : NULL;
	request->scopes += optind < argc;
	check(request);
	fill_defaults(request);
}
