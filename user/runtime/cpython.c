/*
 * CPython, for when vm/cpython cannot read it. Its "code" is then one tiny trampoline for each
 * function, under the interpreter's frame.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "arch/frame.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "runtime/launch_mention.h"
#include "runtime/probe.h"
#include "runtime/runtime.h"

/* The map, unlike the dump, works from 3.12 on, is flushed at once, and survives a fork. */
#define SWITCH "PYTHONPERFSUPPORT"
#define FIRST_WITH_MAP 12

/* py::NAME:PATH */
static bool tidy(const char *raw, struct name *name)
{
	const char *function = text_after(raw, "py::");
	const char *colon = function ? strchr(function, ':') : NULL;

	if (!colon)
		return false;
	name_set_with_path(name, slice_between(function, colon), slice_of(colon + 1));
	name->traits = CODE_UNCOMPILED | CODE_STAND_IN;
	return true;
}

/* Such as pyenv's. What it runs is unknown, and asking it is slow. */
static bool is_script(const char *path)
{
	char start[sizeof("#!")];

	return file_read_text(AT_FDCWD, path, start, sizeof(start)) && !strcmp(start, "#!");
}

static bool needs_map(const struct launch_plan *plan, const char *name)
{
	const struct probe_subject subject = { .program = name, .library = "libpython3" };
	AUTO_FREE char *mentioned = launch_mention_find(plan);
	AUTO_FREE char *python = probe_find(plan, name);
	char answer[256];

	/* It cannot be asked its version, but an older one ignores the switch. */
	if (mentioned)
		return !probe_is_readable(plan, &subject);
	if (!python || is_script(python) || probe_is_readable(plan, &subject) ||
	    !probe_run(plan, (const char *[]){ python, "--version", NULL }, answer, sizeof(answer)))
		return false;

	const char *minor = text_after(answer, "Python 3.");

	return minor && strtoul(minor, NULL, 10) >= FIRST_WITH_MAP;
}

/* Trampolines slow calls and use up the stack, so they are only for a Python seen to need them. */
static void prepare_launch(struct launch_plan *plan)
{
	const char *jit = launch_get(plan, "PYTHON_JIT");

	if (plan->can_read && !needs_map(plan, "python") && !needs_map(plan, "python3"))
		return;
	if (jit && *jit && *jit != '0')
		launch_remark(plan,
			      "Python functions are unnamed, because naming them would turn off "
			      "the JIT that PYTHON_JIT asks for; unset it to see them");
	else if (!launch_get(plan, "PYTHON_PERF_JIT_SUPPORT"))
		launch_default(plan, SWITCH, "1");
}

const struct runtime runtime_cpython = {
	.name = "CPython",
	.id = "python",
	.files = { "python3*", "libpython3*", "python" },
	.tidy = tidy,
	.has_distinct_names = true,
	.prepare_launch = prepare_launch,
	.leftovers = { { "/tmp", "perf-", ".map", { "-X perf", "-Xperf", SWITCH "=" } } },
	.restart = { SWITCH, "1", .needs = "Python 3.12 or later" },
	.frame_size = ARCH_SMALLEST_FRAME,
};
