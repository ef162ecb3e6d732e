/* jitprof resolve: `perf script` text, with its JIT frames named. */
#include <string.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "cli/arguments.h"
#include "cli/command.h"
#include "output/script_filter.h"

/* FILE or PID=FILE */
static bool add_file(struct script_filter *filter, char *argument, struct error *error)
{
	size_t digits = strspn(argument, "0123456789");

	if (!digits || argument[digits] != '=')
		return script_filter_add(filter, argument, 0, error);
	argument[digits] = '\0';
	return script_filter_add(filter, argument + digits + 1,
				 (uint32_t)parse_integer("PID", argument, 1, INT32_MAX), error);
}

int command_resolve(int argc, char **argv)
{
	static const struct option options[] = {
		{ "tiers", no_argument, NULL, NAMES_WITH_TIERS },
		{ "raw-names", no_argument, NULL, NAMES_RAW },
		{ 0 },
	};
	CLEANUP(script_filter_deinit) struct script_filter filter = { NAMES_TIDY };
	struct error error;

	for (int option; (option = next_option(argc, argv, ":", options)) != -1;)
		filter.style = MAX(filter.style, (enum name_style)option);
	if (optind == argc)
		usage_error("resolve got no file; give the jitdumps or perf maps of the recording");
	if (isatty(STDIN_FILENO))
		usage_error("resolve reads its standard input; pipe perf script --ns into it");
	for (int i = optind; i < argc; i++)
		if (!add_file(&filter, argv[i], &error))
			return report_failure(&error);
	if (!script_filter_run(&filter, STDIN_FILENO, stdout, &error))
		return report_failure(&error);
	script_filter_report(&filter);
	return finish_stdout();
}
