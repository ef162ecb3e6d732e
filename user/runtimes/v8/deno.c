/* Deno: V8, as in Node, but free to write its files elsewhere. */
#include "base/cleanup.h"
#include "runtimes/v8/logged_names.h"

#define FLAGS "DENO_V8_FLAGS"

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
	.tidy = v8_tidy,
	.calls_from_frame = v8_calls_from_frame,
	.prepare_launch = prepare_launch,
	.restart = { FLAGS, "--perf-prof," V8_NAME_INTERPRETED, "," },
};
