/* The protocol buffer wire format, and pprof's use of it. */
#pragma once

#include "base/array.h"
#include "base/cursor.h"

/* Field numbers, from pprof's profile.proto. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_TIME = 9,
	PROFILE_DURATION,
	PROFILE_PERIOD_TYPE,
	PROFILE_PERIOD,
	PROFILE_COMMENT,
	PROFILE_DEFAULT_TYPE
};
enum {
	TYPE_NAME = 1,
	TYPE_UNIT
};
enum {
	SAMPLE_LOCATION = 1,
	SAMPLE_VALUE,
	SAMPLE_LABEL
};
enum {
	LABEL_KEY = 1,
	LABEL_STRING,
	LABEL_NUMBER
};
enum {
	MAPPING_ID = 1,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_LINE = 4
};
enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_SYSTEM_NAME, /* we put function_to_text() there */
	FUNCTION_FILE,
	FUNCTION_START_LINE,
	FUNCTION_ROLE = 100 /* an `enum role`. It is ours alone, and other tools pass over it */
};

/* How we put into pprof what it has no field for. */
#define PPROF_JIT_MAPPING "[jit]"
#define PPROF_KERNEL_MAPPING "[kernel.kallsyms]"
#define PPROF_SUBJECT_COMMENT "jitprof: "
#define PPROF_DROPPED_COMMENT "dropped samples: "

/* A zeroed one is empty. */
struct proto_buffer {
	ARRAY(uint8_t) bytes;
};

void proto_buffer_deinit(struct proto_buffer *buffer);
struct proto_buffer proto_buffer_copy(struct cursor bytes);

/* Frees its spare room. */
void proto_buffer_trim(struct proto_buffer *buffer);

static inline struct cursor proto_buffer_bytes(const struct proto_buffer *buffer)
{
	return cursor_over(buffer->bytes.items, buffer->bytes.count);
}

void proto_put_raw(struct proto_buffer *buffer, const void *data, size_t size);
void proto_put_varint(struct proto_buffer *buffer, uint64_t value);

/* Leaves out a zero, which is the default. */
void proto_put_number(struct proto_buffer *buffer, unsigned field, uint64_t value);
void proto_put_bytes(struct proto_buffer *buffer, unsigned field, const void *data, size_t size);

/* Empties `inner`, for the next message. */
void proto_put_message(struct proto_buffer *buffer, unsigned field, struct proto_buffer *inner);

struct proto_field {
	uint64_t number;
	uint64_t value;
	/* A string's or a message's bytes, or packed numbers. A lone number is a pack of one. */
	struct cursor bytes;
};

/* Returns false at the end, and fails the cursor if the bytes are corrupt. */
bool proto_next(struct cursor *message, struct proto_field *field);
