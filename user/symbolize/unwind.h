/*
 * Walking a sample's user stack. docs/unwinding.md has the whole story.
 *
 * Each frame is left by the most trusted method that leads to a believable caller. If none does,
 * the walk ends there: a short stack is better than an invented one.
 */
#pragma once

#include "sampler/sample.h"
#include "symbolize/site.h"

struct unwind_result {
	size_t depth;
	bool is_whole;
};

/* Stores at most `max_depth` frames, the leaf first. The sample must have user registers. */
struct unwind_result unwind(const struct sample *sample, struct process *process,
			    struct site_cache *sites, uint32_t *frames, size_t max_depth);
