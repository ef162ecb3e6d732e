/* Bun, whose VM is JavaScriptCore. Only what that has compiled has a name. */
#include <ctype.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/macros.h"
#include "base/text.h"
#include "runtime/probe.h"
#include "runtime/runtime.h"

#define SWITCH "BUN_JSC_useJITDump"
#define OLDEST "1.3.14"
#define SECTION ".bun"
#define VERSION_PREFIX "bun-v"
#define UPGRADE "Bun " OLDEST " or later"
#define NEEDS UPGRADE " and a writable /tmp (or else it crashes)"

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

/* A program that `bun build --compile` has made would take --version as its own option. */
static bool read_version(const struct elf_file *file, char *version, size_t size)
{
	uint64_t found = file_find(file->fd, 0, VERSION_PREFIX "1.", strlen(VERSION_PREFIX "1."));

	version[size - 1] = '\0';
	return found && file_read(file->fd, found + strlen(VERSION_PREFIX), version, size - 1);
}

/* An older compiled program has only JavaScriptCore's section, which is not Bun's alone. */
static bool is_in_file(const char *path, const struct elf_file *file)
{
	char version[16];

	return runtime_detect_file(path) == runtime_as_set(&runtime_bun) ||
	       intern_find(&file->loaded_sections, SECTION, strlen(SECTION)) != INTERN_NONE ||
	       read_version(file, version, sizeof(version));
}

static bool is_too_old(const struct elf_file *file)
{
	char version[16];

	return read_version(file, version, sizeof(version)) && strverscmp(version, OLDEST) < 0;
}

static bool read_compiled_version(const char *path, char *version, size_t size)
{
	AUTO_FREE char *real = realpath(path, NULL);
	struct elf_file *file = real ? elf_file_open(file_open_regular(real, NULL)) : NULL;
	bool is_found = file && runtime_detect_module(real, file) & runtime_as_set(&runtime_bun) &&
			read_version(file, version, size);

	elf_file_close(file);
	return is_found;
}

/* Fails unless the command itself is a Bun. */
static bool find_version(const struct launch_plan *plan, char *version, size_t size)
{
	const char *command = plan->arguments.items[0];
	AUTO_FREE char *bun = launch_search_path(plan, command);

	if (!bun || runtime_detect_file(command) != runtime_as_set(&runtime_bun))
		return bun && read_compiled_version(bun, version, size);
	return probe_run(plan, (const char *[]){ bun, "--version", NULL }, version, size) &&
	       isdigit((unsigned char)version[0]);
}

/* An old Bun crashes if asked. So a wrapper, which may start any Bun, does not count. */
static void prepare_launch(struct launch_plan *plan)
{
	char version[64];

	if (launch_get(plan, SWITCH))
		return;
	if (!find_version(plan, version, sizeof(version))) {
		launch_remark(plan,
			      "Bun's functions are unnamed; given " NEEDS ", set " SWITCH "=1");
	} else if (strverscmp(version, OLDEST) < 0) {
		launch_remark(plan, "this Bun's functions can never be named; use " UPGRADE);
	} else {
		launch_default(plan, SWITCH, "1");
		launch_default(plan, "BUN_JSC_jitDumpDirectory", plan->scratch);
	}
}

const struct runtime runtime_bun = {
	.name = "Bun",
	.id = "bun",
	/* npm's package adds .exe on Linux too. The second is the build that has symbols. */
	.files = { "bun?(x)?(.exe)", "bun-profile" },
	/* In what `bun build --compile` makes. */
	.sections = LIST(SECTION, "__DATA,__jsc_opcodes"),
	.is_in_file = is_in_file,
	.parse_logged_name = parse_name,
	.has_distinct_names = true,
	.prepare_launch = prepare_launch,
	.restart = { SWITCH, "1", .needs = NEEDS, .is_too_old = is_too_old, .upgrade = UPGRADE,
		     .is_for_command_only = true },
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
