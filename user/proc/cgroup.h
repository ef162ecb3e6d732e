/* Control groups: finding them, and what their paths say. The caller frees any text. */
#pragma once

#include "proc/proc.h"

/* Opens a cgroup v2 directory. `path` is the directory's, or is as /proc/PID/cgroup shows it. */
int cgroup_open(const char *path, struct error *error);

/* These give a path as /proc/PID/cgroup would show it, or NULL. */
char *cgroup_of_process(const struct proc *proc);
char *cgroup_choose_path(const char *text); /* of that file: the path that says most */
char *cgroup_by_id(uint64_t id);	    /* in the v2 hierarchy */

/* These return NULL if the path names no such thing. */
char *cgroup_container_id(const char *path);
char *cgroup_service(const char *path); /* a systemd service, less its instance and its suffix */
