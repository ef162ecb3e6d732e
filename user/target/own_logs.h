/*
 * Keeping small and private the logs that a process writes only because we asked it to.
 *
 * They are the files that we would delete in the end. No other is ever opened for writing, and
 * these only with the process's rights, while no other jitprof is reading them.
 */
#pragma once

#include "jit/index.h"
#include "proc/proc.h"

/* A zeroed one knows of no paths. */
struct own_logs {
	ARRAY(char *) patterns;
	bool warned;
};

void own_logs_deinit(struct own_logs *logs);

/* Logs whose paths match `pattern`, as by fnmatch(), are ours. Takes it over. */
void own_logs_add(struct own_logs *logs, char *pattern);

/* Closes each of our logs to other users, and gives back space in each that is due. */
void own_logs_tend(struct own_logs *logs, struct jit_index *index, const struct proc *proc);
