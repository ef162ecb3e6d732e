/*
 * Every process that is running, with its parent.
 *
 * All of /proc is read, since a process's own list of children can skip one when another exits.
 */
#pragma once

#include <sys/types.h>

typedef void proc_parent_visitor(pid_t pid, pid_t parent, void *context);

void proc_visit_parents(proc_parent_visitor *visitor, void *context);

/* Returns 0 if the process has exited. */
pid_t proc_find_parent(pid_t pid);
