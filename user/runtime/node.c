/* Node.js. V8 takes its flags only at start-up, and writes into the working directory. */
#include <fcntl.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "runtime/v8.h"

#define OPTIONS "NODE_OPTIONS"

static bool can_write_here(struct user user)
{
	CLEANUP(user_restore) struct user saved;

	return user_borrow(user, &saved) && !faccessat(AT_FDCWD, ".", W_OK | X_OK, AT_EACCESS);
}

/* A V8 that cannot open its log prints it on stdout, and NODE_OPTIONS cannot redirect it. */
static void prepare_without_directory(struct launch_plan *plan, bool is_jitless)
{
	const char *program = text_basename(plan->arguments.items[0]);

	if (strcmp(program, "node") != 0 && strcmp(program, "nodejs") != 0) {
		launch_remark(plan,
			      "Node's functions are unnamed, because it could not write its dump "
			      "here; run from a directory that the command can write to");
		return;
	}
	AUTO_FREE char *log = alloc_printf("--logfile=%s/v8.log", plan->scratch);

	launch_insert_argument(plan, log);
	launch_insert_argument(plan, "--no-logfile-per-isolate");
	launch_insert_argument(plan, "--perf-basic-prof");
	if (!is_jitless)
		launch_insert_argument(plan, V8_NAME_INTERPRETED);
}

static void prepare_launch(struct launch_plan *plan)
{
	bool is_jitless = launch_mentions(plan, OPTIONS, "--jitless");

	if (!can_write_here(plan->user))
		prepare_without_directory(plan, is_jitless);
	else
		launch_append(plan, OPTIONS, " ",
			      is_jitless ? "--perf-prof" : "--perf-prof " V8_NAME_INTERPRETED);
}

const struct runtime runtime_node = {
	.name = "Node",
	.id = "node",
	.files = { "node", "nodejs", "libnode.so*" },
	.tidy = v8_tidy,
	.has_distinct_names = true,
	.prepare_launch = prepare_launch,
	.leftovers = {
		{ NULL, "jit-", ".dump", { "--perf-prof", "--perf_prof" } },
		{ NULL, "isolate-0x*-", "-v8.log", { "--perf", "--prof", "--log-", "--trace-ic" } },
		{ "/tmp", "perf-", ".map", { "--perf-basic-prof", "--perf_basic_prof" } },
	},
	.restart_with = OPTIONS "=\"$" OPTIONS " --perf-prof " V8_NAME_INTERPRETED "\"",
};
