/*
 * Node.js. Where its memory is not read it needs flags, which V8 takes only at start-up. It then
 * writes into the working directory.
 */
#include <fcntl.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "base/text.h"
#include "runtimes/v8/logged_names.h"
#include "runtimes/v8/process.h"

#define OPTIONS "NODE_OPTIONS"

static bool can_write_here(struct user user)
{
	struct rights rights = rights_of_user(user);
	SAVED_RIGHTS(saved);

	return rights_assume(&rights, &saved) && !faccessat(AT_FDCWD, ".", W_OK | X_OK, AT_EACCESS);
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

static bool is_routine(const char *line)
{
	static const char *const kinds[] = { "v8-version,", "v8-platform,",   "new,",
					     "delete,",	    "heap-capacity,", "heap-available," };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (text_after(line, kinds[i]))
			return true;
	return false;
}

/* Whether a log has only what V8 writes in any. A kill may have torn its last line. */
static bool is_idle_log(FILE *log)
{
	char line[256];

	while (fgets(line, sizeof(line), log))
		if (!is_routine(line) && !feof(log))
			return false;
	return !ferror(log);
}

const struct runtime runtime_node = {
	.name = "Node",
	.id = "node",
	.files = { "node", "nodejs", "libnode.so*" },
	.parse_logged_name = v8_parse_name,
	.has_distinct_names = true,
	.calls_from_frame = v8_calls_from_frame,
	.prepare_launch = prepare_launch,
	.leftovers = {
		{ NULL, "jit-", ".dump", { "--perf-prof", "--perf_prof" } },
		{ NULL, "isolate-0x*-", "-v8.log",
		  { "--perf-prof", "--perf_prof", "--perf-basic-prof", "--perf_basic_prof",
		    "--prof ", "--log-deopt", "--log-ic", "--trace-ic" },
		  is_idle_log },
		{ "/tmp", "perf-", ".map", { "--perf-basic-prof", "--perf_basic_prof" } },
	},
	.restart = { OPTIONS, "--perf-prof " V8_NAME_INTERPRETED, " " },
	.syntax = {
		.programs = LIST("node", "nodejs"),
		.without_app = LIST("--eval*", "--print*", "--run*"),
		.before_app = LIST("--"),
		.with_value = LIST("-[rC]", "--require", "--import", "--loader", "--conditions",
				   "--experimental-loader", "--env-file"),
		.alone = LIST("--*=*", "--no-*", "--enable-source-maps", "--expose[-_]gc",
			      "--inspect", "--inspect-brk", "--perf[-_]prof",
			      "--perf[-_]basic[-_]prof", "--interpreted[-_]frames*", "--jitless",
			      "--harmony*", "--trace-warnings", "--trace-deprecation",
			      "--preserve-symlinks*", "--abort[-_]on[-_]uncaught[-_]exception",
			      "--use-*-ca", "--experimental-*-modules", "--experimental-*-types",
			      "--watch"),
	},
	.main_thread = "MainThread",
	.reader = &v8_reader,
	.parse_logged_pattern = v8_parse_pattern,
	.package_folders = LIST("/node_modules/"),
	.libraries = LIST("node:", "/share/nodejs/"),
	.signs = {
		.routines = "Builtin:|BytecodeHandler:|Handler:|Stub(:|$)|RegExp([:.]|$)|wasm-to-js",
		.collectors = "v8::internal::(Heap::(CollectGarbage|PerformGarbageCollection)|Scaveng|"
			      "Sweeper::|(Minor)?Mark(Compact|Sweep)|(Concurrent|Incremental)Marking|"
			      "PageEvacuationJob|PointersUpdatingJob)",
		.compilers = "v8::internal::(compiler::|maglev::|baseline::|Compiler::|"
			     "OptimizedCompilationJob)",
		.is_interpreter = v8_is_interpreter,
	},
	.inlining_cure = "if this Node has no positions for Maglev's code, upgrade it or start it "
			 "with --no-maglev-inlining",
	.formats = { { "v8-version,", "a log of V8's; read it with node --prof-process" } },
};
