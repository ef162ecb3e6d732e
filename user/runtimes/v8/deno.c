/* Deno: V8, as in Node, but free to write its files elsewhere. */
#include <fnmatch.h>

#include "base/cleanup.h"
#include "runtimes/v8/logged_names.h"

#define FLAGS "DENO_V8_FLAGS"

/* Deno logs a TypeScript file's name with the lines of the JavaScript that it made from it. */
static bool parse_name(const char *raw, struct name *name)
{
	if (!v8_parse_name(raw, name))
		return false;
	if (name->line && !fnmatch("*.@(?([cm])ts|[jt]sx)", name->path, FNM_EXTMATCH)) {
		name->line = name->column = 0;
		name->traits |= CODE_FALSE_LINES;
	}
	return true;
}

static void prepare_launch(struct launch_plan *plan)
{
	if (launch_mentions(plan, FLAGS, "--perf-"))
		return;

	AUTO_FREE char *flags = alloc_printf("--perf-prof,--perf-prof-path=%s", plan->scratch);
	AUTO_FREE char *log =
		alloc_printf("--logfile=%s/v8.log,--no-logfile-per-isolate", plan->scratch);

	if (!launch_mentions(plan, FLAGS, "--prof") && !launch_mentions(plan, FLAGS, "--log"))
		launch_append(plan, FLAGS, ",", log);
	launch_append(plan, FLAGS, ",", flags);
	if (!launch_mentions(plan, FLAGS, "--jitless"))
		launch_append(plan, FLAGS, ",", V8_NAME_INTERPRETED);
}

const struct runtime runtime_deno = {
	.name = "Deno",
	.id = "deno",
	.files = { "deno" },
	.parse_logged_name = parse_name,
	.calls_from_frame = v8_calls_from_frame,
	.prepare_launch = prepare_launch,
	.restart = { FLAGS, "--perf-prof," V8_NAME_INTERPRETED, "," },
	.syntax = {
		.programs = LIST("deno"),
		.alone = LIST("run", "serve", "--*=*", "-[AERNSWq]", "--allow-*", "--deny-*",
			      "--unstable*", "--no-*", "--cached-only", "--quiet", "--watch"),
		.apps = JAVASCRIPT_FILES,
	},
	.package_folders = LIST("/node_modules/"),
	.libraries = LIST("ext:", "node:", "https://", "/deno/npm/"),
};
