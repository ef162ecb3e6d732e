/*
 * Following a file that someone else is writing.
 *
 * A tail presents the file as a stream: bytes arrive in a window, and stay there until they are
 * consumed. Each byte is read once, apart from a few that prove the file was not rewritten.
 *
 * The stream can run ahead of the file, with bytes that the writer has yet to flush.
 */
#pragma once

#include <sys/stat.h>

#include "base/array.h"
#include "base/cursor.h"
#include "base/macros.h"

#define TAIL_EXCERPT_SIZE 64

/* A copy of a few bytes of the file, to compare with what it holds later. */
struct tail_excerpt {
	uint8_t bytes[TAIL_EXCERPT_SIZE];
	size_t size;
};

struct tail {
	int fd;
	struct stat status; /* as last seen */
	bool is_unreadable; /* at the last look, so there may be more than we have seen */
	uint64_t end;	    /* file offset of the window's end */
	ARRAY(uint8_t) buffer;
	size_t consumed;	   /* bytes of the buffer that lie before the window */
	struct tail_excerpt first; /* the start of the stream */
	struct tail_excerpt last;  /* what precedes `end` */
	ARRAY(uint8_t) unflushed;
	uint64_t unflushed_offset;

	/* For jit/reclaim.h. They start again with the stream. */
	uint64_t reclaimed;   /* `end`, when space was last given back */
	ARRAY(uint64_t) kept; /* the offsets that were in use then, sorted */
};

/* A writer with a buffer writes multiples of this many bytes. */
#define TAIL_WRITERS_BLOCK 4096

enum tail_event {
	TAIL_IDLE,
	TAIL_GREW,
	TAIL_RESTARTED, /* the file was truncated or rewritten: the stream starts again */
};

/* Takes over `fd`. */
void tail_init(struct tail *tail, int fd);
void tail_deinit(struct tail *tail);

/* Lets go of the file. The tail is idle from then on. */
void tail_close(struct tail *tail);

/* A place in a file, with the means to tell whether the file has been rewritten since. */
struct tail_mark {
	struct stat status;
	uint64_t offset;
	struct tail_excerpt first;
	struct tail_excerpt last;
};

struct tail_mark tail_mark(const struct tail *tail);
struct tail_mark tail_mark_end(int fd);

/* Makes a new tail skip what lies before the mark, unless the file has been rewritten. */
void tail_resume(struct tail *tail, const struct tail_mark *mark);

/* Adds at most one chunk of the file to the window. Invalidates earlier windows. */
enum tail_event tail_fill(struct tail *tail);

static inline struct cursor tail_window(const struct tail *tail)
{
	return cursor_over(tail->buffer.items + tail->consumed,
			   tail->buffer.count - tail->consumed);
}

/* The file offset of the window's first byte. */
static inline uint64_t tail_offset(const struct tail *tail)
{
	return tail->end - (tail->buffer.count - tail->consumed);
}

/* How much of the file, as last seen, has yet to enter the window. */
static inline uint64_t tail_unread(const struct tail *tail)
{
	return MAX((uint64_t)tail->status.st_size, tail->end) - tail->end;
}

static inline void tail_consume(struct tail *tail, size_t size)
{
	tail->consumed += size;
}

/* Passes over `size` bytes, whether or not they are in the window. */
void tail_skip(struct tail *tail, uint64_t size);

/* Whether some other tail, of ours or of another jitprof's, is following the same file. */
bool tail_is_shared(const struct tail *tail);

/* If the window holds only zeros and a hole follows, seeks past both. */
void tail_skip_hole(struct tail *tail);

/*
 * Supplies the bytes that will be at `offset`, the file's size. The stream must be that far.
 * Returns whether the window grew.
 */
bool tail_add_unflushed(struct tail *tail, uint64_t offset, const uint8_t *data, size_t size);

/* Reads bytes again that have passed through the stream, unflushed ones included. */
bool tail_reread(const struct tail *tail, uint64_t offset, void *out, size_t size);
