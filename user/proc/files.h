/*
 * Opening a process's files on its behalf, without trusting it.
 *
 * Paths resolve inside its root directory, so that no link can lead out of a container. Only
 * regular files are opened. One found by name alone must belong to the process's user or to root.
 */
#pragma once

#include <sys/stat.h>

#include "proc/maps.h"

/* An O_PATH descriptor for `path`. `flags` may add O_NOFOLLOW or O_DIRECTORY. */
int resolve_within(int root, const char *path, int flags);

static inline int proc_resolve(const struct proc *proc, const char *path, int flags)
{
	return resolve_within(proc->root, path, flags);
}

/* Opens for reading what proc_resolve() found, if its kind and its owner are right. */
int proc_open_resolved(struct proc *proc, int handle, const char *path, struct error *error);

/* Opens the file behind a mapping, even if it is deleted, and never another by the same name. */
int proc_open_mapped(const struct proc *proc, const struct proc_mapping *mapping);

typedef void proc_fd_visitor(int number, const char *path, void *context);

void proc_visit_fds(const struct proc *proc, proc_fd_visitor *visitor, void *context);
int proc_resolve_fd(const struct proc *proc, int number); /* gives an O_PATH descriptor */
bool proc_stat_fd(const struct proc *proc, int number, struct stat *status);
int proc_open_fd(const struct proc *proc, int number, const char *path, struct error *error);
bool proc_fd_position(const struct proc *proc, int number, uint64_t *position);
