/* A copy of some generated code, and what following it says of the stack. */
#pragma once

#include "base/array.h"
#include "runtimes/erlang/step.h"

/* It comes just before a function's entry. */
struct erlang_function_header {
	uint64_t unused[2];
	uint64_t module;
	uint64_t name;
	uint64_t arity;
};

struct erlang_code {
	uint64_t start;
	const uint8_t *bytes;
	size_t size;
};

static inline bool erlang_code_has(const struct erlang_code *code, uint64_t address)
{
	return address - code->start < code->size;
}

/* Gives a trap outside the code. */
struct erlang_step erlang_code_step(const struct erlang_code *code, uint64_t address);

/* For code that has called C, or is about to: whether the process holds the stack's top. */
bool erlang_code_reloads_stack(const struct erlang_code *code, uint64_t address);

/*
 * A frame's size is in bytes, and counts its return address if that is on the stack. A new frame's
 * slots keep whatever was there, old return addresses too, so only its size shows its caller.
 */
enum {
	FRAME_UNKNOWN = -1,
	FRAME_FILLED = -2, /* of unknown size, but with nothing stale in it */
	FRAME_NONE = -3,   /* the code is no part of its function, and only jumps to another */
};

/* It holds from its offset up to the next one. */
struct erlang_frame_size {
	uint32_t offset;
	int16_t size;
	bool follows_call; /* which does not return, if the size has changed */
};

/* A zeroed one is empty. */
struct erlang_frame_sizes {
	ARRAY(struct erlang_frame_size) sorted;
};

/* Gives 0 for a word that is not in the function's module. */
typedef uint64_t erlang_word_reader(void *context, uint64_t address);

/* `code` is a function's, from its entry on. */
void erlang_frame_sizes_find(struct erlang_frame_sizes *sizes, const struct erlang_code *code,
			     erlang_word_reader *read, void *context);

/* `is_last`: of the functions in its module. */
int32_t erlang_frame_size_at(const struct erlang_frame_sizes *sizes, const struct erlang_code *code,
			     uint64_t address, bool is_return, bool is_last);
