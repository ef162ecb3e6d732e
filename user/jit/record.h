/*
 * Decoding one jitdump header or record from bytes that may be cut short, or may be garbage.
 *
 * Decoding keeps no state, allocates nothing, and gives a verdict as early as the bytes allow:
 * garbage that claims a large size is refused without waiting for that many bytes.
 */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/macros.h"
#include "jit/format.h"

#define JIT_RECORD_MAX (64 * MIB)
#define JIT_NAME_MAX (64 * KIB)

enum jit_verdict {
	JIT_WHOLE,
	JIT_INCOMPLETE, /* sound so far */
	JIT_MALFORMED,
	JIT_TOO_LARGE,
	JIT_NAME_TOO_LONG,
};

/* Fields are in our byte order. Pointers are into the decoded bytes. */
struct jit_record {
	struct jitdump_prefix prefix;
	union {
		struct jitdump_load load;
		struct jitdump_move move;
		struct jitdump_debug_info debug_info;
		struct jitdump_unwinding_info unwinding_info;
	};
	const char *name;   /* of a LOAD */
	struct cursor rest; /* the code, the line entries or the unwind data */
	uint64_t offset;    /* in the file; set by the reader */
};

/* Whether `data`, at least four bytes, starts as a jitdump does. */
bool jit_header_has_magic(const uint8_t *data);

/* Decodes sizeof(*header) bytes. `path` is for messages. */
bool jit_header_decode(const uint8_t *data, const char *path, struct jitdump_header *header,
		       bool *swapped, struct error *error);

enum jit_verdict jit_record_decode(struct cursor bytes, struct jit_record *record);

/* A stricter test than decoding, for a record met by searching through garbage. */
bool jit_record_is_convincing(const struct jit_record *record);

/* Walks the entries of a whole DEBUG_INFO record. Start with { .bytes = record->rest }. */
struct jit_line_iterator {
	struct cursor bytes;
	struct jitdump_debug_entry entry;
	const char *file;
};

bool jit_line_next(struct jit_line_iterator *lines);
