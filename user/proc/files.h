/*
 * Opening a process's files on its behalf, without trusting it and without being blocked by it.
 *
 * Paths resolve inside its root directory, so that no link can lead out of a container. Only
 * regular files are opened, and only those that the process has open or may open itself. What is
 * returned may be a served file, so use it through base/file.h alone.
 */
#pragma once

#include <sys/stat.h>

#include "proc/file_request.h"
#include "proc/maps.h"

/* An O_PATH descriptor, found with the caller's rights. `flags`: O_NOFOLLOW or O_DIRECTORY. */
int proc_resolve(const struct proc *proc, const char *path, int flags);

/* Does not follow a last link. */
bool proc_stat_path(const struct proc *proc, const char *path, struct stat *status);

/* Opens a file that is known by name alone. It must belong to the process's user or to root. */
int proc_open_named(struct proc *proc, const char *path, int flags, struct error *error);

/*
 * Opens a file whose text will be shown, and so only if the process's rights can really be assumed.
 * A relative path starts from `cwd`.
 */
int proc_open_source(const struct proc *proc, int cwd, const char *path, struct error *error);
int proc_resolve_cwd(const struct proc *proc);

/* Looks at what such a path leads to, with the same rights. Does not follow a last link. */
bool proc_read_entry(const struct proc *proc, int cwd, const char *path, struct file_entry *entry);

/*
 * Opens the file behind a mapping, even if it is deleted, and never another by the same name.
 * Notes in `proc` if the file proves to be a served one.
 */
int proc_open_mapped(struct proc *proc, const struct proc_mapping *mapping);

/* Opens what an O_PATH descriptor refers to, with our own rights. `path` is for messages. */
int proc_open_handle(const struct proc *proc, int handle, const char *path, struct error *error);

typedef void proc_fd_visitor(int number, const char *path, void *context);

void proc_visit_fds(const struct proc *proc, proc_fd_visitor *visitor, void *context);
bool proc_stat_fd(const struct proc *proc, int number, struct stat *status);
int proc_open_fd(const struct proc *proc, int number, const char *path, struct error *error);
bool proc_fd_position(const struct proc *proc, int number, uint64_t *position);
