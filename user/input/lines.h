/* The lines of a stored profile that is text, and the count of those that are malformed. */
#pragma once

#include "input/stream.h"

#define BLANKS " \t"
#define DIGITS "0123456789"
#define LINES_REPORTED 5

/* Zero it, then set the first three members. */
struct lines {
	struct stream *stream;
	struct error *error;	   /* describes any fault */
	const char *likely_format; /* or NULL */
	bool has_failed;
	uint64_t number; /* of the latest line */
	uint64_t good;	 /* the reader counts these */
	uint64_t skipped;
	struct {
		uint64_t number;
		const char *fault;
	} first_skipped[LINES_REPORTED];
};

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
