/*
 * What jitprof knows about each runtime, one file for each.
 *
 * It needs `name`, `id`, `files`, `prepare_launch`, and either `late_switch` or `restart_with`. To
 * add a runtime, fill one in and list it in runtime.c.
 */
#pragma once

#include "runtime/launch_plan.h"
#include "runtime/name.h"
#include "runtime/switch.h"

/* A file that the runtime writes, because of what we put in its environment. */
struct leftover {
	const char *directory; /* NULL for that of its dump */
	const char *prefix;    /* a pattern for fnmatch(); the pid follows */
	const char *suffix;
	/* With one of these in its arguments or environment, the user asked for the file. */
	const char *requests[6];
};

struct runtime {
	const char *name;
	const char *id; /* its label in profiles */
	/* Patterns for the names of the program or library that it lives in. */
	const char *files[4];
	/* For a runtime that is linked into a program of any name. */
	bool (*is_present)(struct proc *proc);

	/* Fails if `raw` is not in its form. */
	bool (*tidy)(const char *raw, struct name *name);
	/* No other runtime's names can be mistaken for its own. */
	bool has_distinct_names;

	void (*prepare_launch)(struct launch_plan *plan);
	struct leftover leftovers[3];

	const struct late_switch *late_switch;
	/* Otherwise: what must go before its command line for it to describe its code. */
	const char *restart_with;
	const char *restart_needs;

	/* Its code is jumped to from this native function, and runs in that function's frame. */
	const char *host_function;
	/* All its code has frames of this size, the return address included. */
	unsigned frame_size;
};

extern const struct runtime runtime_bun;
extern const struct runtime runtime_cpython;
extern const struct runtime runtime_deno;
extern const struct runtime runtime_dotnet;
extern const struct runtime runtime_erlang;
extern const struct runtime runtime_hotspot;
extern const struct runtime runtime_julia;
extern const struct runtime runtime_node;
extern const struct runtime runtime_php;
extern const struct runtime runtime_ruby;

/* Those in one process; a bit for each. */
typedef uint32_t runtime_set;

#define RUNTIMES_ALL UINT32_MAX

/* Takes one out of the set. Returns NULL once it is empty. */
const struct runtime *runtime_next(runtime_set *set);

runtime_set runtime_detect_file(const char *path);
runtime_set runtime_detect_process(struct proc *proc);

/* Takes `raw` apart. The function gets the name to show; the tier may point into `raw`. */
struct name runtime_tidy(runtime_set present, const char *raw, enum name_style style);

/* For a process that does not describe its code: how to restart it. The caller frees it. */
char *runtime_restart_advice(const struct runtime *runtime, const struct proc *proc);
