/* V8's position tables: from an offset in bytecode or machine code to a place in a script. */
#pragma once

#include "runtimes/v8/heap.h"

#define V8_NOWHERE (-1)

struct v8_position {
	int32_t in_script; /* in UTF-16 units; or V8_NOWHERE */
	int32_t inlining;  /* the call that was inlined here; V8_NOWHERE in the function itself */
};

/* From `offset` up to the next one. */
struct v8_position_range {
	uint32_t offset;
	struct v8_position position;
};

/* A zeroed one is empty. */
struct v8_positions {
	ARRAY(struct v8_position_range) sorted;
};

/* How long each bytecode is, for each of the three widths of operands. */
struct v8_bytecode_sizes {
	size_t count; /* 0 if they are unknown */
	uint8_t by_width[3][256];
};

struct v8_position v8_position_unpack(uint64_t packed);

/* A table that does not parse, or that is for more than `code_size` bytes, gives an empty one. */
struct v8_positions v8_positions_read(struct v8_heap *heap, uint64_t table, uint32_t code_size);

/* `start` is that of the function in its script. A table that starts elsewhere gives an empty one.
 */
struct v8_positions v8_positions_read_bytecode(struct v8_heap *heap,
					       const struct v8_object *bytecode, int32_t start);

/*
 * The positions of baseline code. It has only `lengths`, which say how much machine code each
 * bytecode became, so the rest comes from the bytecode.
 */
struct v8_positions v8_positions_read_baseline(struct v8_heap *heap, uint64_t lengths,
					       const struct v8_object *bytecode, int32_t start,
					       const struct v8_bytecode_sizes *sizes);

/* Counts positions that came from a live function's bytecode, unless V8 has yet to make them. */
void v8_positions_audit(struct v8_heap *heap, enum v8_subject subject,
			const struct v8_positions *positions, const struct v8_object *bytecode);

void v8_positions_deinit(struct v8_positions *positions);

struct v8_position v8_positions_find(const struct v8_positions *positions, uint32_t offset);
