/*
 * A directory of windows, each an ordinary pprof file named by its start in UTC.
 *
 * A file appears only once it is whole and synced. One jitprof writes to a directory at a time, and
 * deletes only regular files with such names.
 *
 * Windows age by the time that passes, so a step of the wall clock deletes none and spares none.
 * Those that are there at the start are as old as their names say.
 */
#pragma once

#include <stdint.h>

#include "base/array.h"
#include "base/cursor.h"
#include "base/error.h"
#include "proc/user.h"

#define WINDOW_EXTENSION ".pb.gz"
#define WINDOW_NAME_SIZE 48

/* Times are in nanoseconds since 1970. A name holds whole milliseconds. */
void window_name(uint64_t start, char out[WINDOW_NAME_SIZE]);
bool window_parse_name(const char *name, uint64_t *start);

struct archive_options {
	const char *path;
	struct user owner;
	uint64_t keep;	   /* how long after a window's start; 0 for ever */
	uint64_t max_size; /* 0 for no limit */
};

struct archive {
	struct archive_options options;
	int directory;
	ARRAY(struct stored_window) windows; /* the oldest first */
	uint64_t size;
	int64_t listed; /* when `windows` was last read from the directory */
	bool warned_undeletable;
};

/* Creates the directory if need be, and locks it. Deinitialise it even on failure. */
bool archive_init(struct archive *archive, const struct archive_options *options,
		  struct error *error);
void archive_deinit(struct archive *archive);

/*
 * Gives a new file of mode 0600 to its owner. A directory that is open to its group and closed to
 * all others has been set up for sharing, so that group may then read the file too.
 */
void archive_give(int directory, int fd, struct user owner);

/* First deletes what is too old, or would not fit beside the window. Sets errno on failure. */
bool archive_store(struct archive *archive, uint64_t start, uint64_t duration, struct cursor bytes);
