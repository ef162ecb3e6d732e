/*
 * One perf map, followed into a timeline.
 *
 * A map is lines of "ADDRESS SIZE NAME" and has no timestamps. Lines present at the first poll
 * have always been there, the later overriding the earlier. Others date from when they are seen.
 */
#pragma once

#include "jit/tail.h"
#include "jit/writer.h"

struct jit_map {
	struct tail tail;
	char *path;
	struct timeline *timeline;
	struct jit_writer *writer; /* NULL for a file on its own */

	uint64_t polled;   /* when the end of the file was last reached */
	uint64_t grew;	   /* when bytes last came */
	uint64_t replaced; /* when a line last replaced other code */
	bool has_backlog;
	bool skipping;	  /* to the end of an overlong line */
	bool took_ending; /* an unterminated last line has been applied */

	uint64_t line_number;
	uint64_t good_lines;
	uint64_t bad_lines;
	uint64_t first_bad_line;
	bool said_full;
};

/* Takes over `fd`. */
struct jit_map *jit_map_create(int fd, const char *path, struct timeline *timeline,
			       struct jit_writer *writer);
void jit_map_destroy(struct jit_map *map);

/* Applies new lines, leaving a backlog if there are very many. */
void jit_map_poll(struct jit_map *map);

/* Logs the lines that were not understood. */
void jit_map_finish(const struct jit_map *map);
