/*
 * Reading the records of a jitdump while it is being written.
 *
 * The reader waits at a half-written record, starts again when the file is truncated, and after
 * garbage searches for the next record that is convincing.
 */
#pragma once

#include "jit/record.h"
#include "jit/tail.h"

/* A stretch of the file that held no usable record. */
struct jit_damage {
	uint64_t offset;
	uint64_t size;
	enum jit_verdict cause;
	uint32_t claimed_size; /* of what looked like a record at `offset` */
};

struct jit_reader {
	struct tail tail;
	char *path;
	struct jitdump_header header;
	bool swapped;
	bool has_header; /* of this stream or, after a truncation, of the one before */
	bool at_start;
	bool searching;
	bool salvageable;  /* new bytes have come since a stalled record was last examined */
	uint64_t salvaged; /* file offset up to which it was examined */
	uint64_t earliest; /* time of a convincing record; 0 before there is one */
	struct jit_damage damage;
};

enum jit_read {
	JIT_READ_HEADER,
	JIT_READ_RECORD,
	JIT_READ_DAMAGE,    /* `damage` has been skipped */
	JIT_READ_RESTARTED, /* the file was truncated or rewritten */
	JIT_READ_AGAIN,	    /* bytes came in; a chance for the caller to do other work */
	JIT_READ_IDLE,	    /* nothing more until the file grows */
	JIT_READ_FAILED,    /* not a file that we can read */
};

/* Takes over `fd`. */
void jit_reader_init(struct jit_reader *reader, int fd, const char *path);
void jit_reader_deinit(struct jit_reader *reader);

/* A record is valid until the next call. */
enum jit_read jit_reader_next(struct jit_reader *reader, struct jit_record *record,
			      struct error *error);

/* After JIT_READ_IDLE: whether the stream stops short of the end of a header or record. */
bool jit_reader_is_cut(const struct jit_reader *reader);

/* Logs the damage last skipped, or still being skipped. */
void jit_reader_log_damage(const struct jit_reader *reader);

/* After JIT_READ_IDLE: logs what is wrong with the end of the file, if anything. */
void jit_reader_log_ending(const struct jit_reader *reader);
