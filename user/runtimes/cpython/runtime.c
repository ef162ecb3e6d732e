/*
 * CPython, for when vm/cpython cannot read it. Its "code" is then one tiny trampoline for each
 * function, under the interpreter's frame.
 */
#include <string.h>

#include "arch/frame.h"
#include "base/text.h"
#include "runtime/runtime.h"

/* The map, unlike the dump, works from 3.12 on, is flushed at once, and survives a fork. */
#define SWITCH "PYTHONPERFSUPPORT"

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

/* Trampolines slow calls and use up the stack. A Python before 3.12 ignores the switch. */
static void prepare_launch(struct launch_plan *plan)
{
	const char *jit = launch_get(plan, "PYTHON_JIT");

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
	.restart = { SWITCH, "1", .needs = "Python 3.12 or later", .sign = RUNTIME_PERF_MAP_SIGN,
		     .upgrade = "Python 3.9 or later, or 3.12 if its memory is not read" },
	.frame_size = ARCH_SMALLEST_FRAME,
};
