/*
 * Which of a runtime's leftovers a launched process writes only because of us.
 *
 * A script on the way may have asked for a dump, which the launch could not know, so this goes by
 * the process's own arguments and environment, less what we added.
 */
#pragma once

#include "runtime/runtime.h"

/* A bit for each of a runtime's leftovers. */
typedef unsigned leftover_set;

/*
 * Returns whether the answer is final. It is not while the environment reads as empty, as it does
 * during exec(). Leaves `*ours` alone if nothing at all can be read.
 */
bool leftover_choose(const struct launch_plan *plan, const struct runtime *runtime,
		     const struct proc *proc, leftover_set *ours);

/* For a process that was gone before we looked. Only the command is sure to be as planned. */
leftover_set leftover_choose_unseen(const struct launch_plan *plan, const struct runtime *runtime,
				    bool is_command);
