/*
 * What to tell the user of a process that does not describe its code.
 *
 * A whole command is given only if it will run. Otherwise there is only the setting to add.
 */
#pragma once

#include "runtime/runtime.h"

/* The caller frees it. */
char *runtime_restart_advice(const struct runtime *runtime, const struct proc *proc);
