/* Merging stored profiles, from files and from directories of windows, by time and by label. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

struct query {
	struct profile *profile; /* gets the samples, and their times if it has an activity */
	/* A profile counts, whole, if it overlaps these. Both are nanoseconds since 1970. */
	uint64_t from;
	uint64_t to;
	/* A sample counts if, for each key, it has one of the values. */
	ARRAY(struct label_text) labels;
	const char *value; /* as in struct input */
	bool keeps_lines;
	bool is_base;

	size_t merged; /* files */
	size_t damaged;
	uint64_t stored_bytes; /* of the files that were read */
	bool has_windows;      /* a directory has been read */
	bool warned_rate;
	bool warned_clock;
};

/* `path` is a file, "-" or a directory. In a directory, a damaged file is named and skipped. */
bool query_read(struct query *query, const char *path, struct error *error);
