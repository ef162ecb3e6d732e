/*
 * Walking a sample's user stack. docs/unwinding.md has the whole story.
 *
 * Each frame is left by the most trusted method that leads to a believable caller. If none does,
 * the walk ends there: a short stack is better than an invented one.
 */
#pragma once

#include "sampler/sample.h"
#include "symbolize/site.h"

/* Returns whether to go on. */
typedef bool unwind_visitor(const struct site *site, void *context);

/* Visits each frame from the leaf. Returns whether the stack was whole. Needs user registers. */
bool unwind(const struct sample *sample, struct process *process, struct site_cache *sites,
	    unwind_visitor *visitor, void *context);
