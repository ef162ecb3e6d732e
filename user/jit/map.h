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

	uint64_t base;	   /* stream offset of the file's first byte; grows as it is replaced */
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
	bool warned_full;
};

/* Takes over `fd`. */
struct jit_map *jit_map_create(int fd, const char *path, struct timeline *timeline,
			       struct jit_writer *writer);
void jit_map_destroy(struct jit_map *map);

/* Applies new lines, leaving a backlog if there are very many. */
void jit_map_poll(struct jit_map *map);

/* As jit_map_poll(), with what was in the writer's buffer at `time`, to be written at `offset`. */
void jit_map_poll_unflushed(struct jit_map *map, uint64_t offset, const uint8_t *data, size_t size,
			    uint64_t time);

/* Whether the file has long ended inside a line, where a full buffer would end. */
bool jit_map_is_withheld(const struct jit_map *map, uint64_t now);

/* Logs the lines that were not understood. */
void jit_map_finish(const struct jit_map *map);
