/*
 * Where one output goes.
 *
 * A destination is checked when it is opened, before any sampling. A file then appears whole or
 * not at all. It is for its owner alone, since a profile can show what other users may not read.
 * Standard output, devices and pipes are written directly; base/stall.h says how long their readers
 * are waited for.
 */
#pragma once

#include "base/error.h"
#include "output/format.h"
#include "proc/user.h"

struct destination {
	char *path; /* "-" for standard output */
	const struct format *format;
	struct user owner;
	mode_t mode;	 /* of a file; the caller may widen it */
	int directory;	 /* of a file that is to be replaced, or -1 */
	int direct;	 /* or -1 */
	bool is_unread;	 /* its reader has gone */
	bool is_stalled; /* its reader has been given up on */
};

bool destination_open(struct destination *destination, const char *path,
		      const struct format *format, struct user owner, struct error *error);
void destination_close(struct destination *destination);

bool destination_write(struct destination *destination, const struct profile *profile,
		       struct error *error);

/* For what is no profile, and needs no format. Errors are left in the stream. */
typedef void destination_writer(FILE *out, const void *content);

bool destination_write_with(struct destination *destination, destination_writer *writer,
			    const void *content, struct error *error);
