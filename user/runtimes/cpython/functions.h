/*
 * The functions of one process, by the identity that BPF gave their code objects.
 *
 * BPF mostly sends their names too. A code object that is read afterwards, for its lines or for a
 * long name, is believed only if what is read has that same identity.
 */
#pragma once

#include "base/intern.h"
#include "runtimes/cpython/line_table.h"
#include "runtimes/cpython/objects.h"

struct cpython_function {
	uint64_t serial;  /* never reused */
	char *name;	  /* NAME:FILE, as in a perf map */
	const char *file; /* within that */
	bool is_internal; /* it is the interpreter's own, and in no traceback */
	uint32_t size;	  /* of its bytecode. This and the lines are read only if asked for */
	struct cpython_line_table lines;
};

/* Zero it, and fill in the first two. */
struct cpython_functions {
	struct cpython_heap *heap;
	bool reads_lines;
	struct intern identities;
	ARRAY(struct cpython_function *) all; /* numbered as those are */
	uint64_t serials;
	size_t bytes;
};

/* They can be used again afterwards. */
void cpython_functions_clear(struct cpython_functions *functions);

void cpython_function_learn(struct cpython_functions *functions, const struct cpython_texts *texts);

/* Returns NULL if the code object has gone. */
const struct cpython_function *cpython_function_find(struct cpython_functions *functions,
						     const struct cpython_identity *identity);
