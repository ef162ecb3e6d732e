/*
 * What to tell the user of a process that does not describe its code.
 *
 * A whole command is given only if it will run. Otherwise there is only the setting to add.
 */
#pragma once

#include "runtime/runtime.h"

/* The caller frees what either function returns. */
char *runtime_restart_advice(const struct runtime *runtime, struct proc *proc);

/* The same for a process of a command that was launched without asking for its log. */
char *runtime_launch_advice(const struct runtime *runtime, struct proc *proc);
