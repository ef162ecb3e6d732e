/*
 * Opening a file with a process's own rights and no others.
 *
 * A dump can name any path as a source file. The rights are noted while the process lives, and can
 * be used after it has gone.
 */
#pragma once

#include "base/array.h"
#include "proc/proc.h"
#include "proc/user.h"

struct rights {
	struct user user;
	ARRAY(gid_t) groups;
	uint32_t capabilities; /* those that bear on reading files */
	int root;	       /* -1 if the rights are unknown, which allows nothing */
	int cwd;
};

void rights_init(struct rights *rights, const struct proc *proc);
void rights_deinit(struct rights *rights);

/* Opens a regular file for reading, or returns -1. */
int rights_open(const struct rights *rights, const char *path);
