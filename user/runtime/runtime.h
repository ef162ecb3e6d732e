/*
 * What jitprof knows about each runtime, one file for each.
 *
 * It needs `name`, `id`, `files` or `is_in_file`, and one of `late_switch`,
 * `restart` and `advice`. To add a runtime, fill one in and list it in runtime.c.
 */
#pragma once

#include <stdio.h>

#include "elf/file.h"
#include "runtime/launch_plan.h"
#include "runtime/name.h"
#include "runtime/switch.h"

/* A file that the runtime writes, because of what we put in its environment. */
struct leftover {
	const char *directory; /* NULL for any that it has worked in */
	const char *prefix;    /* a pattern for fnmatch(); the pid follows */
	const char *suffix;
	/* With one of these in its arguments or environment, the user asked for the file. */
	const char *requests[9];
	/* Optional. The file is kept unless this finds that it has nothing of use in it. */
	bool (*holds_nothing)(FILE *file);
};

/* What a runtime must be started with, if it is to describe its code. */
struct runtime_restart {
	const char *variable; /* NULL if `value` is options for its command line */
	const char *value;
	const char *separator; /* from the variable's old value; NULL to replace that */
	const char *needs;     /* optional: which versions can */
	const char *sign;      /* optional: text that its files hold only if they can */
	const char *upgrade; /* optional: what to use in place of one that cannot, if not `needs` */
};

#define RUNTIME_PERF_MAP_SIGN "/tmp/perf-"

struct runtime {
	const char *name;
	const char *id; /* its label in profiles */
	/* Patterns for the names of the program or library that it lives in. */
	const char *files[4];
	/* Optional. It is asked about a file that matches those, or about any if there are none. */
	bool (*is_in_file)(const char *path, const struct elf_file *file);
	/* For a runtime that is linked into a program of any name. */
	bool (*is_present)(struct proc *proc);

	/* Fails if `raw` is not in its form. */
	bool (*tidy)(const char *raw, struct name *name);
	/* No other runtime's names can be mistaken for its own. */
	bool has_distinct_names;

	/* Optional. Asks for its log, in a launch under --only-dumps. */
	void (*prepare_launch)(struct launch_plan *plan);
	struct leftover leftovers[3];

	const struct late_switch *late_switch;
	/* Otherwise: */
	struct runtime_restart restart;
	/* Or, if it has no code to describe: all that there is to tell the user. */
	const char *advice;

	/* Whether the frame pointer leads out of the code of that name, whenever it calls. */
	bool (*calls_from_frame)(const char *raw);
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
extern const struct runtime runtime_native_image;
extern const struct runtime runtime_node;
extern const struct runtime runtime_openj9;
extern const struct runtime runtime_php;
extern const struct runtime runtime_ruby;

/* Those in one process; a bit for each. */
typedef uint32_t runtime_set;

#define RUNTIMES_ALL UINT32_MAX

/* Takes one out of the set. Returns NULL once it is empty. */
const struct runtime *runtime_next(runtime_set *set);

runtime_set runtime_as_set(const struct runtime *runtime);

/* By the file's name alone. */
runtime_set runtime_detect_file(const char *path);

/* By its contents as well, unless `file` is NULL. */
runtime_set runtime_detect_module(const char *path, const struct elf_file *file);

runtime_set runtime_detect_process(struct proc *proc);

/* Takes `raw` apart. The function gets the name to show; the tier may point into `raw`. */
struct name runtime_tidy(runtime_set present, const char *raw, enum name_style style);

/* The same with a tier that is known better than `raw` shows: NULL if not, empty for none. */
struct name runtime_tidy_in_tier(runtime_set present, const char *raw, enum name_style style,
				 const char *tier);

bool runtime_calls_from_frame(const char *raw);
