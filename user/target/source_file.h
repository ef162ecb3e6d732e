/*
 * Reading a source file or a source map, and telling whether it belongs to the code that runs.
 *
 * A deploy can replace a file under a process that has loaded it. So a file is believed only if
 * neither it nor the way to it has changed since the program started, or if it has the very text
 * that the runtime holds. Changes are told by ctime, which rsync and tar cannot set back.
 */
#pragma once

#include "proc/proc.h"

/* What shows that a file is the right one. Either is enough, and either may be 0. */
struct source_proof {
	uint64_t since;	 /* it was the right one at this time, since 1970 */
	uint64_t digest; /* of its text */
};

/* A zeroed one is empty. */
struct source_file {
	char *text; /* with a NUL after it */
	size_t size;
	uint64_t changed; /* its own ctime */
};

/* Where a process finds a file. */
struct source_path {
	const struct proc *proc;
	int cwd;
	const char *name; /* a path or a file: URL */
};

/* Reads it with the process's rights. The error's code is EFBIG if it has over `limit` bytes. */
bool source_file_read(struct source_file *file, struct source_path path, size_t limit,
		      struct error *error);
void source_file_deinit(struct source_file *file);

/* Ask after reading, so that a change in between counts. */
bool source_file_belongs(const struct source_file *file, struct source_path path,
			 struct source_proof proof);

/*
 * Continues a digest, which starts at 0, over UTF-16 units that have been cut to their low bytes.
 * That is how V8 holds most text. A byte order mark is left out.
 */
uint64_t source_digest_add(uint64_t digest, const uint8_t *units, size_t count);
