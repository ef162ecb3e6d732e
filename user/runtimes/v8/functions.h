/*
 * The functions that samples have touched. Each is known by its script and its number there.
 *
 * What is read of a function counts only if the function is alive afterwards: see script_list.h.
 */
#pragma once

#include "runtimes/v8/loaded.h"
#include "runtimes/v8/positions.h"

struct v8_function {
	struct vm_function function;
	const struct v8_script *script;
	struct v8_extent extent;
	bool is_mapped;
};

/* That of one function in one process, whose flags may have shaped it. */
struct v8_bytecode {
	struct vm_code code;
	struct v8_function *function;
	struct v8_positions positions;
};

/* Reads the function if it is new. Returns NULL for a builtin, or if it has moved or died. */
struct v8_function *v8_function_find(struct v8_scripts *scripts,
				     const struct v8_identity *identity);

/* The same for its bytecode. */
struct v8_bytecode *v8_bytecode_find(struct v8_scripts *scripts, const struct v8_identity *identity,
				     struct v8_function *function);

/* The place of an offset in the function's script. Its line is 0 if that is unknown. */
struct v8_place v8_function_locate(const struct v8_function *function, int32_t in_script);
