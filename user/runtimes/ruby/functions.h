/*
 * The functions that samples of one build have named, each by its identity. A forked worker thus
 * finds those that were read in its parent or its siblings.
 */
#pragma once

#include "runtimes/ruby/process.h"

struct ruby_known_function {
	struct vm_function shared;
	uint32_t instructions;	   /* the low half of their address */
	struct code_extent native; /* of a method that is written in C, as it is mapped */
};

/* Returns NULL if it is new, and has gone from the heap since the sample at `time`. */
struct ruby_known_function *ruby_function_find(struct ruby_process *ruby,
					       const struct ruby_frame *frame, uint64_t time);
