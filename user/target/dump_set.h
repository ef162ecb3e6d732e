/*
 * The dumps of one live process, within bounds.
 *
 * Only so many are open. To make room, the oldest that the process has let go of is closed. A
 * closed dump stays for as long as code refers to it. If there is no room, a new dump is refused.
 */
#pragma once

#include "jit/index.h"
#include "target/unflushed.h"

#define DUMP_SET_MAX_OPEN 16

/* The dumps themselves are in the index. */
struct dump_set {
	struct jit_index *index;
	ARRAY(struct unflushed) unflushed; /* one for each dump */
	uint64_t searches;		   /* through the process's descriptors */
	unsigned closed;		   /* since unused dumps were last dropped */
	bool warned_full;
};

void dump_set_deinit(struct dump_set *set);

/* The open dump that is the file of `status`, or NULL. */
struct jit_dump *dump_set_find(const struct dump_set *set, const struct stat *status);

/* Takes over `fd`. Returns NULL, with a message, if there is no room. */
struct jit_dump *dump_set_add(struct dump_set *set, int fd, const char *path,
			      struct jit_writer *writer);
