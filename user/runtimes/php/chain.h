/*
 * The PHP calls of one sample, from what bpf/runtimes/php.h captured.
 *
 * C enters the interpreter, and so starts a run, for a script, a callback, a generator or a fiber.
 */
#pragma once

#include "runtimes/php/functions.h"
#include "runtimes/php/layout.h"

struct php_activation {
	struct vm_function *function; /* NULL if it could not be read */
	uint32_t line;		      /* 0 if unknown */
	uint32_t flags; /* enum php_frame_flag. PHP_FRAME_ENTERS is on the outermost of a run */
};

/* A zeroed one is empty. */
struct php_chain {
	ARRAY(struct php_activation) calls; /* the innermost first */
	size_t fiber_depth; /* how many are in the running fiber; the rest resumed it. 0 if none */
	bool is_whole;
};

/* Replaces what `chain` held. */
void php_chain_read(struct php_chain *chain, struct vm *vm, const struct php_layout *layout,
		    const struct sample_section *section);
