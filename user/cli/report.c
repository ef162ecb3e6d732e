/* jitprof report: stored profiles, merged or compared, in any format. */
#include <signal.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/outputs.h"
#include "continuous/query.h"

enum {
	DIFF = 256,
	LINES,
	FROM,
	TO,
	LABEL,
};

static const struct option long_options[] = {
	{ "output", required_argument, NULL, 'o' },  { "format", required_argument, NULL, 'f' },
	{ "diff", required_argument, NULL, DIFF },   { "lines", no_argument, NULL, LINES },
	{ "from", required_argument, NULL, FROM },   { "to", required_argument, NULL, TO },
	{ "label", required_argument, NULL, LABEL }, { 0 },
};

struct report {
	struct outputs outputs;
	struct profile profile;
	ARRAY(const char *) bases;
	struct query query;
};

static void report_deinit(struct report *report)
{
	outputs_deinit(&report->outputs);
	profile_deinit(&report->profile);
	array_free(&report->bases);
	array_free(&report->query.labels);
}

static void parse(int argc, char **argv, struct report *report)
{
	struct query *query = &report->query;
	uint64_t now = clock_wall();

	*query = (struct query){ &report->profile, .to = UINT64_MAX };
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
		else
			query->keeps_lines = true;
	}
	if (optind == argc)
		usage_error("report got no input; give pprof or folded files, a directory, or - "
			    "for stdin");
	if (query->from >= query->to)
		usage_error("--from is not before --to; swap them, or check their zones");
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
		log_line("no sample has those labels; `go tool pprof -tags` lists a window's");
	return true;
}

/* The base is usually from another time. */
static bool read_bases(struct report *report, struct error *error)
{
	report->query.is_base = true;
	report->query.from = 0;
	report->query.to = UINT64_MAX;
	for (size_t i = 0; i < report->bases.count; i++)
		if (!query_read(&report->query, report->bases.items[i], error))
			return false;
	return true;
}

static bool can_compare(const struct profile *profile, struct error *error)
{
	return (profile->samples && profile->base_samples) ||
	       error_fail(error,
			  "the %s has no samples, so there is nothing to compare; leave out --diff",
			  profile->samples ? "base" : "input");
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
	if (!outputs_open(&report.outputs, user_behind_sudo(), &error) ||
	    !read_inputs(&report.query, argv + optind, &error) || !read_bases(&report, &error) ||
	    (report.bases.count && !can_compare(profile, &error)))
		return report_failure(&error);
	if (!profile->subject)
		profile->subject = profile_add_name(profile, text_basename(argv[optind]));

	bool written = outputs_write(&report.outputs, profile);

	profile_describe(profile, summary, sizeof(summary));
	log_line("%s", summary);
	return written ? EXIT_SUCCESS : EXIT_FAILURE;
}
