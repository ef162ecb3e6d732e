/* Bun, whose VM is JavaScriptCore. Only what that has compiled has a name. */
#include <ctype.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "base/text.h"
#include "runtime/probe.h"
#include "runtime/runtime.h"

#define SWITCH "BUN_JSC_useJITDump"
#define OLDEST "1.3.14"
#define NEEDS "Bun " OLDEST " or later and a writable /tmp (or else it crashes)"

static bool is_function(const char *kind)
{
	return text_starts_with_any(kind,
				    LIST("Baseline:", "DFG:", "FTL:", "WasmBBQ:", "WasmOMG:"));
}

static bool parse_pattern(const char *raw, struct name *name)
{
	const char *pattern = text_after(raw, "JSC-YarrJIT: /");

	if (!text_after(raw, "JSC-YarrJIT"))
		return false;
	*name = (struct name){
		.function = alloc_string("YarrJIT"),
		.traits = CODE_UNCOMPILED | CODE_HOLDS_DATA,
		.role = ROLE_RUNTIME,
		.pattern = pattern ? name_find_pattern(pattern, "/", "") : slice_of(""),
		.with_pattern = text_after(raw, "JSC-"),
	};
	return true;
}

/* JSC-TIER: NAME#HASH, or JSC-KIND: TEXT for a stub or a regular expression. */
static bool parse_name(const char *raw, struct name *name)
{
	const char *kind = text_after(raw, "JSC-"), *colon = strstr(raw, ": ");

	if (!kind || !colon)
		return false;
	/* The text alone would pass for a function, such as "at" or "unspecified". */
	if (!is_function(kind)) {
		name->function = alloc_string(kind);
		name->traits = CODE_UNCOMPILED;
		name->role = ROLE_RUNTIME;
		return true;
	}

	/* The hash is of the source, and is all that tells anonymous functions apart. */
	const char *function = colon + 2, *hash = strrchr(function, '#');

	name->function = hash && hash > function
				 ? alloc_printf("%.*s", (int)(hash - function), function)
				 : alloc_string(function);
	name->tier = slice_between(kind, colon);
	return true;
}

extern const struct runtime runtime_bun;

/* An old Bun crashes if asked. So a wrapper, which may start any Bun, does not count. */
static bool can_write_dump(const struct launch_plan *plan)
{
	const char *command = plan->arguments.items[0];
	AUTO_FREE char *bun = launch_search_path(plan, command);
	char version[64];

	return bun && runtime_detect_file(command) == runtime_as_set(&runtime_bun) &&
	       probe_run(plan, (const char *[]){ bun, "--version", NULL }, version,
			 sizeof(version)) &&
	       isdigit((unsigned char)version[0]) && strverscmp(version, OLDEST) >= 0;
}

static void prepare_launch(struct launch_plan *plan)
{
	if (launch_get(plan, SWITCH))
		return;
	if (!can_write_dump(plan)) {
		launch_remark(plan,
			      "Bun's functions are unnamed; given " NEEDS ", set " SWITCH "=1");
		return;
	}
	launch_default(plan, SWITCH, "1");
	launch_default(plan, "BUN_JSC_jitDumpDirectory", plan->scratch);
}

const struct runtime runtime_bun = {
	.name = "Bun",
	.id = "bun",
	/* npm's package adds .exe on Linux too. The second is the build that has symbols. */
	.files = { "bun?(x)?(.exe)", "bun-profile" },
	.parse_logged_name = parse_name,
	.has_distinct_names = true,
	.prepare_launch = prepare_launch,
	.restart = { SWITCH, "1", .needs = NEEDS },
	.syntax = {
		.programs = LIST("bun"),
		.without_app = LIST("--eval*", "--print*"),
		.with_value = LIST("-r", "--preload"),
		.alone = LIST("run", "--*=*", "--bun", "--smol", "--hot", "--watch"),
		.apps = JAVASCRIPT_FILES,
	},
	.parse_logged_pattern = parse_pattern,
	.signs.routines = "YarrJIT(:|$)|InlineCache:",
};
