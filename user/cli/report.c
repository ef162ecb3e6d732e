/* jitprof report: stored profiles, merged or compared, in any format. */
#include <signal.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/outputs.h"
#include "cli/view_options.h"
#include "export/query.h"
#include "input/stream.h"
#include "profile/tree.h"
#include "view/difference.h"
#include "view/unnamed_leaves.h"

enum {
	DIFF = 256,
	LINES,
	FROM,
	TO,
	LABEL,
	BASE_LABEL,
	COMPARE_BY,
	LIST_LABELS,
	VALUE,
};

static const struct option long_options[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "format", required_argument, NULL, 'f' },
	{ "diff", required_argument, NULL, DIFF },
	{ "lines", no_argument, NULL, LINES },
	{ "from", required_argument, NULL, FROM },
	{ "to", required_argument, NULL, TO },
	{ "label", required_argument, NULL, LABEL },
	{ "base-label", required_argument, NULL, BASE_LABEL },
	{ "compare", required_argument, NULL, COMPARE_BY },
	{ "list-labels", no_argument, NULL, LIST_LABELS },
	{ "value", required_argument, NULL, VALUE },
	VIEW_LONG_OPTIONS,
	{ 0 },
};

struct report {
	struct outputs outputs;
	struct profile profile;
	ARRAY(const char *) bases;
	ARRAY(struct label_text) base_labels;
	struct query query;
	struct view view;
	bool is_own_base;
};

static void report_deinit(struct report *report)
{
	outputs_deinit(&report->outputs);
	profile_deinit(&report->profile);
	view_deinit(&report->view);
	array_free(&report->bases);
	array_free(&report->base_labels);
	array_free(&report->query.labels);
}

static void set_measure(struct view *view, const char *name)
{
	static const char *const names[] = {
		[MEASURE_TIME] = "time", [MEASURE_RATE] = "rate", [MEASURE_SHARE] = "share"
	};

	view->has_measure = true;
	for (view->measure = 0; view->measure < ARRAY_SIZE(names); view->measure++)
		if (!strcmp(name, names[view->measure]))
			return;
	usage_error("cannot compare by '%s'; give time, rate or share", name);
}

static void parse(int argc, char **argv, struct report *report)
{
	struct query *query = &report->query;
	uint64_t now = clock_wall();

	*query = (struct query){ .profile = &report->profile, .to = UINT64_MAX };
	for (int option; (option = next_option(argc, argv, ":o:f:", long_options)) != -1;) {
		if (option == 'o')
			*array_add(&report->outputs.paths) = optarg;
		else if (option == 'f')
			outputs_set_format(&report->outputs, optarg);
		else if (option == DIFF)
			*array_add(&report->bases) = optarg;
		else if (option == FROM)
			query->from = parse_time("--from", optarg, now);
		else if (option == TO)
			query->to = parse_time("--to", optarg, now);
		else if (option == LABEL)
			*array_add(&query->labels) = parse_label(optarg);
		else if (option == BASE_LABEL)
			*array_add(&report->base_labels) = parse_label(optarg);
		else if (option == COMPARE_BY)
			set_measure(&report->view, optarg);
		else if (option == LIST_LABELS)
			report->outputs.format = &format_labels;
		else if (option == VALUE)
			query->value = optarg;
		else if (option == LINES)
			query->keeps_lines = true;
		else
			view_options_apply(&report->view, option, optarg);
	}
	if (optind == argc)
		usage_error("report got no input; give pprof, folded or perf script files, a "
			    "directory, or - for stdin");
	if (query->from >= query->to)
		usage_error("--from is not before --to; swap them, or check their zones");
	if (report->view.has_measure && !report->bases.count && !report->base_labels.count)
		usage_error("--compare has nothing to compare with; add --diff BASE");
	/* Two values of a label are usually compared within the same files. */
	report->is_own_base = report->base_labels.count && !report->bases.count;
	if (report->is_own_base)
		array_append(&report->bases, argv + optind, (size_t)(argc - optind));
	report->outputs.wants_table = report->view.callers || report->view.order;
	report->outputs.is_from_files = report->outputs.has_no_code = true;
	report->outputs.compares = report->bases.count;
}

static bool read_inputs(struct query *query, char **paths, struct error *error)
{
	for (; *paths; paths++)
		if (!query_read(query, *paths, error))
			return false;
	if (!query->merged && query->damaged)
		return error_fail(error,
				  "no sound window is left; choose another time or directory");
	if (!query->merged)
		log_line("no window overlaps that time; a time with no Z or offset is local, and "
			 "names are in UTC");
	else if (!query->profile->samples && query->labels.count)
		log_line("no sample has those labels; --list-labels lists those that there are");
	return true;
}

static bool read_bases(struct report *report, struct error *error)
{
	struct query *query = &report->query;

	query->is_base = true;
	/* The base is usually from another time. */
	if (!report->is_own_base) {
		query->from = 0;
		query->to = UINT64_MAX;
	}
	if (report->base_labels.count) {
		query->labels.count = 0;
		array_append(&query->labels, report->base_labels.items, report->base_labels.count);
	}
	for (EACH_VALUE(base, &report->bases))
		if (!query_read(query, base, error))
			return false;
	return true;
}

/* Windows last as long as the clock says, and a recording may last as long as its work. */
static void choose_measure(struct report *report)
{
	const struct profile *profile = &report->profile;
	struct view *view = &report->view;
	double lengths = percent(profile->duration, profile->base_duration) / 100;

	if (!view->has_measure && report->query.has_windows)
		view->measure = MEASURE_RATE;

	enum measure possible = scale_of(profile).measure;

	if (view->has_measure && possible != view->measure)
		log_line("comparing shares, as a profile does not give its rate or length; use "
			 "pprof files");
	else if (!view->has_measure && possible == MEASURE_TIME && lengths &&
		 (lengths < 0.8 || lengths > 1.25))
		log_line("comparing time, in a base of %.1f s and an input of %.1f s; unless both "
			 "did the same work, add --compare rate",
			 (double)profile->base_duration / SECOND,
			 (double)profile->duration / SECOND);
}

static bool can_compare(const struct profile *profile, struct error *error)
{
	return (profile->samples && profile->base_samples) ||
	       error_fail(error,
			  "the %s has no samples, so there is nothing to compare; leave out --diff",
			  profile->samples ? "base" : "input");
}

static bool can_write_pprof(const struct report *report, struct error *error)
{
	return !report->profile.quantity.decimals ||
	       !outputs_have(&report->outputs, FORMAT_IS_BINARY) ||
	       error_fail(error, "pprof holds whole numbers, and the input has fractions; choose "
				 "another format");
}

static bool can_build_tree(const struct report *report, struct error *error)
{
	uint64_t allowance = stream_allowance(report->query.stored_bytes);

	return !outputs_have(&report->outputs, FORMAT_BUILDS_TREE) ||
	       tree_fits(&report->profile, allowance) ||
	       error_fail(error,
			  "the call tree would take over %zu MiB, the limit for an input of this "
			  "size; choose -f top or --focus, or if you trust it, give it as folded "
			  "stacks",
			  (size_t)(allowance / MIB));
}

int command_report(int argc, char **argv)
{
	CLEANUP(report_deinit) struct report report = { 0 };
	struct profile *profile = &report.profile;
	struct error error;
	char summary[256];

	profile_init(profile);
	parse(argc, argv, &report);
	signal(SIGPIPE, SIG_IGN);
	if (!outputs_open(&report.outputs, &error))
		return report_failure(&error);
	profile->ignores_labels =
		!outputs_have(&report.outputs, FORMAT_SHOWS_LABELS) && !report.view.group_by.count;
	if (outputs_have(&report.outputs, FORMAT_USES_TIMES))
		profile->activity = activity_create();
	if (!read_inputs(&report.query, argv + optind, &error) || !read_bases(&report, &error) ||
	    !can_write_pprof(&report, &error))
		return report_failure(&error);
	profile_describe(profile, summary, sizeof(summary));

	AUTO_FREE char *unnamed = unnamed_leaves_describe_profile(profile, false);

	view_options_show(&report.view, profile);
	if ((report.bases.count && !can_compare(profile, &error)) ||
	    !can_build_tree(&report, &error))
		return report_failure(&error);
	if (report.bases.count)
		choose_measure(&report);
	if (!profile->subject)
		profile->subject = profile_add_name(profile, text_basename(argv[optind]));

	bool written = outputs_write(&report.outputs, profile);

	if (unnamed)
		log_line("%s", unnamed);
	log_line("%s", summary);
	return written ? EXIT_SUCCESS : EXIT_FAILURE;
}
