/*
 * Walking a sample's user stack into physical frames. docs/unwinding.md has the whole story.
 *
 * Each frame is left by the most trusted method that leads to a believable caller. If none does,
 * the walk ends there: a short stack is better than an invented one.
 */
#pragma once

#include "unwind/last_walks.h"

/* Replaces what `stack` held. The sample must have user registers. */
void unwind(const struct sample *sample, struct process *process, struct frame_cache *cache,
	    struct last_walks *last_walks, size_t max_depth, struct physical_stack *stack);
