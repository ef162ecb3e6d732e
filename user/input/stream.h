/*
 * The bytes of a stored profile, decompressed if they are in gzip, a piece at a time.
 *
 * A stream can be read twice. For that, what comes from a pipe is copied, as it came.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>
#include <zlib.h>

#include "base/array.h"
#include "base/error.h"

#define STREAM_CURE "give pprof, the text of perf script, or folded stacks such as \"a;b 12\""

struct stream {
	const char *path;  /* for messages */
	ARRAY(char) bytes; /* decompressed, with room for a NUL after them */
	size_t used;	   /* of those; the reader advances this */
	uint64_t dropped;  /* bytes that came before them */
	bool ended;
	bool is_gzip;

	int fd;
	off_t origin;	 /* where to rewind to; or -1 */
	bool is_drained; /* `fd` has come to its end */
	int copy;	 /* of a pipe; or -1 */
	uint64_t size;	 /* of what `fd` has given, before any rewinding */
	bool is_rewound;
	uint8_t *raw;
	z_stream inflater;
	bool is_in_member; /* a gzip file is a series of them */
};

/* Takes over `fd`, and reads the first piece. Deinitialise the stream even on failure. */
bool stream_init(struct stream *stream, int fd, const char *path, struct error *error);
void stream_deinit(struct stream *stream);

/* Appends the next piece, or sets `ended`. It may drop the bytes that are used. */
bool stream_fill(struct stream *stream, struct error *error);

/* The most memory that is in proportion to so many stored bytes. A bomb asks for more. */
uint64_t stream_allowance(uint64_t size);

/* Fails if that much memory is beyond the allowance for what has been read. */
bool stream_may_take(const struct stream *stream, uint64_t memory, struct error *error);

/* The stream must have ended. */
bool stream_rewind(struct stream *stream, struct error *error);

/* For a reader that will not rewind: a pipe is then not copied. */
void stream_forgo_rewinding(struct stream *stream);
