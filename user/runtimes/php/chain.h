/*
 * The PHP calls of one sample, from what bpf/runtimes/php.h captured.
 *
 * A call from PHP to PHP makes no native frame. So the chain falls into runs, one for each time
 * that C has entered the interpreter: for a script, a callback, a generator or a fiber.
 */
#pragma once

#include "runtimes/php/functions.h"
#include "runtimes/php/layout.h"
#include "sampler/sample.h"
#include "vm/memory.h"

struct php_activation {
	const struct php_function *function; /* NULL if it could not be read */
	uint32_t line;			     /* 0 if unknown */
	uint32_t flags; /* enum php_frame_flag. PHP_FRAME_ENTERS is on the outermost of a run */
};

/* A zeroed one is empty. */
struct php_chain {
	ARRAY(struct php_activation) calls; /* the innermost first */
	size_t fiber_depth; /* how many are in the running fiber; the rest resumed it. 0 if none */
	bool is_whole;
};

/* Where the functions of a chain come from. */
struct php_engine {
	const struct php_layout *layout;
	struct vm_memory memory;
	struct php_functions functions;
};

/* Replaces what `chain` held. */
void php_chain_read(struct php_chain *chain, struct php_engine *engine,
		    const struct sample_section *section);
