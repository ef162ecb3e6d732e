/* The lines of a stored profile that is text, and the count of those that are malformed. */
#pragma once

#include "input/stream.h"

#define BLANKS " \t"
#define DIGITS "0123456789"
#define LINES_REPORTED 5

struct lines {
	struct stream *stream;
	struct error *error;
	bool has_failed;
	const char *likely_format; /* or NULL */
	uint64_t number;	   /* of the latest line */
	uint64_t good;		   /* the reader counts these */
	uint64_t skipped;
	struct {
		uint64_t number;
		const char *fault;
	} first_skipped[LINES_REPORTED];
};

/* A fault, now or later, is described in `error`. */
void lines_init(struct lines *lines, struct stream *stream, struct error *error);

/*
 * The next line, without a BOM, its ending or the blanks before that. It may be changed, and lasts
 * until the next call. Returns NULL at the end, or after a fault.
 */
char *lines_next(struct lines *lines);

bool line_is_comment(const char *line);

/* `fault` must last. */
void lines_skip(struct lines *lines, uint64_t number, const char *fault);

/* Reports the lines that were skipped, or fails if most were. */
bool lines_finish(struct lines *lines);

/* Lines that are in the stream's first piece, which is left as it is. */
struct first_lines {
	struct stream stream;
	struct lines lines;
};

void first_lines_init(struct first_lines *first, const struct stream *stream);
void first_lines_deinit(struct first_lines *first);
