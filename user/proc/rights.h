/*
 * What a process may do to files, and doing things with those rights and no others.
 *
 * Whatever is opened by a name that a target chose, or is created, renamed or removed where a
 * target can reach, goes through here.
 */
#pragma once

#include <sys/stat.h>

#include "base/cleanup.h"
#include "proc/user.h"

#define RIGHTS_GROUPS_MAX 128
/* The capabilities that bear on files. */
#define RIGHTS_CAPABILITIES \
	(CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_DAC_READ_SEARCH) | CAP_TO_MASK(CAP_FOWNER))

/* It holds no pointer, and so can be sent to another process. */
struct rights {
	struct user user;
	uint32_t capabilities; /* those that count in our own user namespace */
	uint32_t group_count;  /* any beyond the limit are left out */
	gid_t groups[RIGHTS_GROUPS_MAX];
};

/* What a command has that `user` runs. */
struct rights rights_of_user(struct user user);

/* A zeroed one restores nothing. */
struct saved_rights {
	struct user user;
	uint64_t capabilities;
	gid_t *groups; /* NULL if they were not changed */
	size_t group_count;
	bool is_saved;
};

/* A variable for rights_assume(), which gives the thread its own rights back as it leaves scope. */
#define SAVED_RIGHTS(name) CLEANUP(rights_restore) struct saved_rights name = { 0 }

/* Acts on the calling thread alone. Fails if we may not become that user. */
bool rights_assume(const struct rights *rights, struct saved_rights *saved);
void rights_restore(struct saved_rights *saved);

/* Whether a file's mode would let it be read. For when the rights cannot be assumed. */
bool rights_allow_reading(const struct rights *rights, const struct stat *status);
