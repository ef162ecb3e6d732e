/* jitprof report: stored profiles, merged or compared, in any format. */
#include <signal.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/outputs.h"
#include "input/input.h"

enum {
	DIFF = 256,
	LINES,
};

static const struct option long_options[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "format", required_argument, NULL, 'f' },
	{ "diff", required_argument, NULL, DIFF },
	{ "lines", no_argument, NULL, LINES },
	{ 0 },
};

struct report {
	struct outputs outputs;
	struct profile profile;
	ARRAY(const char *) bases;
	bool keeps_lines;
};

static void report_deinit(struct report *report)
{
	outputs_deinit(&report->outputs);
	profile_deinit(&report->profile);
	array_free(&report->bases);
}

static void parse(int argc, char **argv, struct report *report)
{
	for (int option; (option = next_option(argc, argv, ":o:f:", long_options)) != -1;) {
		if (option == 'o')
			*array_add(&report->outputs.paths) = optarg;
		else if (option == 'f')
			outputs_set_format(&report->outputs, optarg);
		else if (option == DIFF)
			*array_add(&report->bases) = optarg;
		else
			report->keeps_lines = true;
	}
	if (optind == argc)
		usage_error("report got no input; give pprof or folded files, or - for stdin");
	report->outputs.is_from_files = true;
	report->outputs.compares = report->bases.count;
}

static bool read_all(struct report *report, const char *const *paths, size_t count, bool is_base,
		     struct error *error)
{
	for (size_t i = 0; i < count; i++)
		if (!input_read(&(struct input){ &report->profile, paths[i], is_base,
						 report->keeps_lines },
				error))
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
	    !read_all(&report, (const char **)argv + optind, (size_t)(argc - optind), false,
		      &error) ||
	    !read_all(&report, report.bases.items, report.bases.count, true, &error) ||
	    (report.bases.count && !can_compare(profile, &error)))
		return report_failure(&error);
	if (!profile->subject)
		profile->subject = profile_add_name(profile, text_basename(argv[optind]));

	bool written = outputs_write(&report.outputs, profile);

	profile_describe(profile, summary, sizeof(summary));
	log_line("%s", summary);
	return written ? EXIT_SUCCESS : EXIT_FAILURE;
}
