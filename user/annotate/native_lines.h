/*
 * A sink that gives native frames what takes time to learn, and passes the samples on: their lines
 * and inlined calls, and the names that must be downloaded.
 *
 * DWARF is read by another thread. A sample that lacks an answer waits here as a list of numbers,
 * without its stack bytes, and so holds up nothing. It is passed on without `functions`.
 */
#pragma once

#include "annotate/line_finder.h"
#include "symbolize/resolved_sample.h"
#include "target/downloader.h"

struct native_lines {
	struct sample_sink sink;
	struct sample_sink *next;
	bool with_lines;
	struct line_finder finder;
	size_t questions; /* that the finder has yet to answer */
	struct downloader *downloader;
	uint64_t downloads_seen; /* its `settled`, when the lookups were last gone through */

	struct name_table names; /* its own, which is not emptied while samples wait */
	struct name_copier copier;
	struct intern frame_lists;
	ARRAY(struct line_lookup) lookups; /* in the order asked */
	size_t answered;		   /* all those before this one are */
	ARRAY(uint32_t) by_pc; /* numbered as the pc cache's entries are: a lookup plus one */
	uint64_t pc_generation;

	ARRAY(struct waiting_sample *) waiting;
	size_t waiting_bytes;
	ARRAY(uint32_t) frames;
	uint64_t outran_downloads; /* samples that had to leave before their files came */
	bool warned_late;
};

/* It must not move afterwards, and must be deinitialised before the tracker, even on failure. */
bool native_lines_init(struct native_lines *lines, struct sample_sink *next, bool with_lines,
		       struct downloader *downloader, struct error *error);
void native_lines_deinit(struct native_lines *lines);
