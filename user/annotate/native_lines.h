/*
 * A sink that adds to native frames what line_lookups.h finds, and passes the samples on.
 *
 * A sample that lacks an answer waits here as a list of numbers, without its stack bytes, and so
 * holds up nothing. It is passed on without `functions`.
 */
#pragma once

#include "annotate/line_lookups.h"
#include "symbolize/resolved_sample.h"

struct native_lines {
	struct sample_sink sink;
	struct sample_sink *next;
	struct line_lookups lookups;
	ARRAY(struct waiting_sample *) waiting;
	size_t waiting_bytes;
	ARRAY(uint32_t) frames;
	uint64_t outran_downloads; /* samples that had to leave before their files came */
	bool warned_late;
};

/* It must not move afterwards, and must be deinitialised before the tracker, even on failure. */
bool native_lines_init(struct native_lines *lines, struct sample_sink *next,
		       const struct line_lookups *lookups, struct error *error);
void native_lines_deinit(struct native_lines *lines);
