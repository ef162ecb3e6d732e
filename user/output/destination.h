/*
 * Where one output goes.
 *
 * A destination is checked when it is opened, before any sampling. A file then appears whole or
 * not at all. Standard output, devices and pipes are written directly.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "output/format.h"

/* Who is to own new files; -1 leaves that to the system. */
struct owner {
	uid_t uid;
	gid_t gid;
};

struct destination {
	char *path; /* "-" for standard output */
	const struct format *format;
	struct owner owner;
	int directory; /* of a file that is to be replaced, or -1 */
	int direct;    /* or -1 */
};

bool destination_open(struct destination *destination, const char *path,
		      const struct format *format, struct owner owner, struct error *error);
void destination_close(struct destination *destination);

bool destination_write(struct destination *destination, const struct profile *profile,
		       struct error *error);
