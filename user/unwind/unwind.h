/*
 * Walking a sample's user stack into physical frames. docs/internals/unwinding.md has the whole
 * story.
 *
 * Each frame is left by the most trusted method that leads to a believable caller. If none does,
 * the walk ends there: a short stack is better than an invented one.
 */
#pragma once

#include "sampler/sample.h"
#include "unwind/physical_frame.h"

/* Replaces what `stack` held. The sample must have user registers. */
void unwind(const struct sample *sample, struct process *process, struct frame_cache *cache,
	    size_t max_depth, struct physical_stack *stack);
