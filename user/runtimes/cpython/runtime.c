/*
 * CPython. Where its memory is not read, its "code" is one tiny trampoline for each
 * function, under the interpreter's frame.
 */
#include <string.h>

#include "base/text.h"
#include "runtime/runtime.h"
#include "runtimes/cpython/process.h"

/* The map, unlike the dump, works from 3.12 on, is flushed at once, and survives a fork. */
#define SWITCH "PYTHONPERFSUPPORT"
#define PYTHON_FLAG "[bBdEiIOPqRsSuvx]"

/* py::NAME:PATH */
static bool parse_name(const char *raw, struct name *name)
{
	const char *function = text_after(raw, "py::");
	const char *colon = function ? strchr(function, ':') : NULL;

	if (!colon)
		return false;
	name->function = slice_copy(slice_between(function, colon));
	name->path = slice_copy(slice_of(colon + 1));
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
	.files = { "python[23]*", "libpython[23]*", "python" },
	.parse_logged_name = parse_name,
	.has_distinct_names = true,
	.prepare_launch = prepare_launch,
	.leftovers = { { "/tmp", "perf-", ".map", { "-X perf", "-Xperf", SWITCH "=" } } },
	.restart = { SWITCH, "1", .needs = "Python 3.12 or later", .sign = RUNTIME_PERF_MAP_SIGN,
		     .upgrade = "a standard build of Python 3.9 or later" },
	.frame_size = ARCH_SMALLEST_FRAME,
	.syntax = {
		.programs = LIST("python", "python[23]", "python[23].[0-9]*"),
		.joined = "-m",
		.before_app =
			LIST("--", "-m", "-" PYTHON_FLAG "m", "-" PYTHON_FLAG PYTHON_FLAG "m"),
		.with_value = LIST("-[WX]", "--check-hash-based-pycs"),
		.alone = LIST("-[WX]?*", "-" PYTHON_FLAG, "-" PYTHON_FLAG PYTHON_FLAG,
			      "-" PYTHON_FLAG PYTHON_FLAG PYTHON_FLAG),
	},
	.reader = &cpython_reader,
	.package_folders = LIST("/site-packages/", "/dist-packages/"),
	.libraries = LIST("/lib/python3", "/lib64/python3", "<frozen "),
	.signs = {
		.collectors = "gc_collect_(main|region|with_callback)|_PyGC_Collect|_Py_RunGC",
		.compilers = "_PyAST_Compile|_PyOptimizer_Optimize",
	},
	.waits = {
		.idle = LIST("_worker *thread.py", "WorkerThread.run *_asyncio.py", "run *_asyncio.py",
			     "*run gevent/threadpool.py", "tworker eventlet/tpool.py"),
		.loops = LIST("*_run_once *base_events.py", "*run *runners.py", "run uvloop/*",
			      "*run gevent/hub.py", "*run eventlet/hubs/hub.py"),
		.locks = LIST("PyThread_acquire_lock_timed*", "_PyMutex_LockTimed",
			      "lock_PyThread_acquire_lock", "rlock_acquire"),
		.others = LIST("*wait threading.py", "*wait_for threading.py", "*join threading.py",
			       "*_wait_for_tstate_lock threading.py", "*get queue.py"),
		.passed = LIST("*select selectors.py", "* gevent/_threading.py", "* eventlet/hubs/*poll*.py"),
	},
};
