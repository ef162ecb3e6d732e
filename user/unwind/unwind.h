/*
 * Walking a sample's user stack into physical frames. docs/unwinding.md has the whole story.
 *
 * Each frame is left by the most trusted method that leads to a believable caller. If none does,
 * the walk ends there: a short stack is better than an invented one.
 */
#pragma once

#include "sampler/sample.h"
#include "unwind/pc_cache.h"

/* A frame on the machine's stack. It may stand for any number of a language's. */
struct physical_frame {
	struct cached_pc where;
	uint64_t pc;
	uint64_t sp;
	uint64_t cfa; /* the caller's stack pointer; 0 if the walk ended here */
	uint64_t fp;  /* the register's value, whether or not it points to a frame; 0 if unknown */
	uint64_t vm_register; /* REG_VM_STATE; 0 if unknown */
	bool is_leaf;
};

/* A zeroed one is empty. Its frames are valid until the next walk, poll or event. */
struct physical_stack {
	ARRAY(struct physical_frame) frames; /* the innermost first */
	bool is_whole;
};

/* Replaces what `stack` held. The sample must have user registers. */
void unwind(const struct sample *sample, struct process *process, struct pc_cache *cache,
	    size_t max_depth, struct physical_stack *stack);
