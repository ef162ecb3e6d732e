/*
 * How a process was started, and whether jitprof's user could start it again by typing that.
 *
 * A title can overwrite the arguments, and a wrapper or a supervisor can supply variables, another
 * user or other mounts. Nothing here asks a target's file system, so nothing can wait for one.
 */
#pragma once

#include <limits.h>

#include "proc/strings.h"

struct invocation {
	struct proc_strings arguments;
	struct proc_strings environment;
	char directory[PATH_MAX];
	bool is_repeatable; /* by those arguments, in that directory, from the user's own shell */
};

void invocation_init(struct invocation *invocation, const struct proc *proc);
void invocation_deinit(struct invocation *invocation);
