/*
 * All that jitprof knows about one runtime. Other code goes through this, and names no runtime.
 *
 * It needs `name`, `id`, `files` or `sections`, and one of `late_switch`, `restart` and `advice`.
 * The rest is optional. Each has a folder in runtimes/, and a line in runtimes/list.c.
 */
#pragma once

#include <stdio.h>

#include "elf/file.h"
#include "proc/strings.h"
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
	/* The rest is optional. */
	const char *needs; /* which builds can. It is left unsaid of one that has the sign */
	const char *sign;  /* text that its files hold only if they can */
	bool (*is_too_old)(const struct elf_file *file); /* where there is no such text */
	const char *upgrade;	   /* what to use in place of one that cannot, if not `needs` */
	const char *when_embedded; /* the cure in a program that does not take those options */
	bool is_for_command_only;  /* a launch does not ask a process that the command starts */
};

#define RUNTIME_PERF_MAP_SIGN "/tmp/perf-"
#define JAVASCRIPT_FILES LIST("*.[jt]s", "*.[cm][jt]s", "*.[jt]sx")

/* How a process was started. */
struct command {
	const struct proc_strings *arguments;
	const struct proc_strings *environment;
	char *directory;    /* its working one, which find_app() may shorten; empty if unknown */
	const char *script; /* the argument that the syntax's lists lead to; or NULL */
	bool is_title;	    /* the arguments have been overwritten */
};

/* A command line's form. The lists hold patterns for fnmatch(), and are tried in this order. */
struct command_syntax {
	const char *const *programs;
	const char *const *without_app; /* options after which every word is the app's own */
	const char *const *before_app;	/* options whose value is the app */
	const char *const *with_value;	/* options that take the next word */
	const char *const *alone;	/* options that do not, and subcommands */
	const char *joined;		/* an option that has the app in the same word */
	const char *const *apps;	/* where any other word is a subcommand */
	const char *const *titles;	/* that its servers put in place of their arguments */
	/* Where the script is not the app. Returns one of the command's texts, or NULL. */
	const char *(*find_app)(struct command *command);
};

/* What a name gives away where nothing else is known, as of a symbol or in folded stacks. */
struct name_signs {
	/* Each is a regular expression for the starts of names. */
	const char *routines;		   /* generated code that is no function of the language */
	const char *collectors;		   /* native functions near the root of that work */
	const char *background_collectors; /* if the runtime leaves those out of its own figure */
	const char *compilers;
	/* Beyond `entry`, a name without `mark` is a routine too. */
	const char *entry;
	char mark;
	/* Whether it stands for an interpreted call whose function is unknown. */
	bool (*is_interpreter)(const char *name);
};

/*
 * Why a thread waits, by the functions that it waits in. Each list has patterns for fnmatch().
 * The search goes outwards until a function of the language is in no list. The last match decides.
 */
struct wait_signs {
	const char *const *idle;  /* a pool's thread, waiting for work */
	const char *const *loops; /* an event loop, if it is waiting for events */
	const char *const *timers;
	const char *const *locks;
	const char *const *others; /* such as for a condition, or for a thread to end */
	const char *const *passed; /* these say nothing, and the search goes on */
};

/* A file that is no profile of ours, and what to tell the user of it. */
struct foreign_format {
	const char *sign;
	const char *description;
	size_t magic_size; /* of a sign that the file must start with */
};

struct runtime {
	const char *name;
	const char *id; /* its label in profiles */
	/* Patterns for the names of the program or library that it lives in. */
	const char *files[4];
	/* Optional. The names of sections, any of which marks a program of any name as its own. */
	const char *const *sections;
	/* Optional. It is asked about a file that matches either. */
	bool (*is_in_file)(const char *path, const struct elf_file *file);
	/* For a runtime that is linked into a program of any name, and has no such mark. */
	bool (*is_present)(struct proc *proc);

	struct command_syntax syntax;
	const char *main_thread; /* how the name that it gives that thread, and the process, ends */

	const struct vm_reader *reader; /* of its memory */
	/* These fail if `raw` is not in its form. Only the first gets it with its data. */
	bool (*parse_logged_pattern)(const char *raw, struct name *name);
	bool (*parse_logged_name)(const char *raw, struct name *name);
	/* No other runtime's names can be mistaken for its own. */
	bool has_distinct_names;
	/* The folders that packages are installed in, such as "/gems/". */
	const char *const *package_folders;
	/* Other signs of a library: any "/folder", or the start of a path or a pathless name. */
	const char *const *libraries;
	struct name_signs signs;
	struct wait_signs waits;
	/* What --async cannot list, and how the name of a thread starts if a process has those. */
	const char *unread_tasks;
	const char *unread_tasks_thread;

	/* How to have [inlined code] named, and how to get symbols for the files that start so. */
	const char *inlining_cure;
	const char *symbols_cure;
	const char *const *stripped_files;
	/* Why its dump ends within the record of `raw`, or NULL. `map` may be NULL. */
	char *(*explain_cut_dump)(const char *raw, const char *dump, const char *map);
	struct foreign_format formats[2];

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

/* It ends with NULL. */
extern const struct runtime *const runtimes[];

#define FOR_EACH_RUNTIME(runtime)                                                           \
	for (const struct runtime *const *entry_ = runtimes, *runtime; (runtime = *entry_); \
	     entry_++)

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

/* Takes a log's name apart, and finishes it. The result may point into `raw`. */
struct name runtime_parse_name(runtime_set present, const char *raw, enum name_style style);

/*
 * Gives a name its role, and turns its function into what is shown: with the line and as much of
 * the path as usually tells files apart, or with NAMES_RAW `raw`. `runtime` may be NULL.
 */
void runtime_finish_name(const struct runtime *runtime, struct name *name, enum name_style style,
			 const char *raw);

bool runtime_is_interpreter(const char *name);
bool runtime_calls_from_frame(const char *raw);
