/*
 * Naming the JIT frames in the text that `perf script` prints, from files of processes that may be
 * long gone. Every other byte passes through as it is.
 */
#pragma once

#include <stdio.h>

#include "base/array.h"
#include "base/error.h"
#include "base/idmap.h"
#include "input/perf_script.h"
#include "runtime/name.h"

/* Initialise `style`, and zero the rest. */
struct script_filter {
	enum name_style style;
	ARRAY(struct logged_process *) processes;
	struct idmap by_id; /* of a process, or of a thread that has been seen in it */

	struct perf_header sample; /* the latest sample's */
	unsigned depth;		   /* of the next frame in its call chain */
	bool has_times;
	bool has_addresses; /* before any time */
	bool has_other_clock;
	uint64_t samples;
	uint64_t named_frames;
	uint64_t unnamed_frames;
	uint64_t overlong_lines;
};

void script_filter_deinit(struct script_filter *filter);

/* Loads a dump or a map. With a `pid` of 0, the file says whose it is. */
bool script_filter_add(struct script_filter *filter, const char *path, uint32_t pid,
		       struct error *error);

/* Copies until the end of `in` or an error in either. `out` is flushed before each wait. */
bool script_filter_run(struct script_filter *filter, int in, FILE *out, struct error *error);

/* Logs what was named, and any sign that the files do not go with the recording. */
void script_filter_report(const struct script_filter *filter);
