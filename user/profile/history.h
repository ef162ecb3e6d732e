/*
 * What the JIT did to each function: the time spent in each tier, and how often it was compiled.
 *
 * A history belongs to a profile. `names` is always that profile's, and numbers refer to it.
 */
#pragma once

#include "base/intern.h"
#include "profile/function.h"

struct jit_history *history_create(void);
void history_destroy(struct jit_history *history);

void history_add_sample(struct jit_history *history, uint32_t function, uint32_t tier,
			uint64_t weight);

/* Most functions are never sampled, so this keeps their names out of the profile. */
void history_add_compilation(struct jit_history *history, const struct intern *names,
			     const struct function_identity *function);

struct history_summary {
	uint64_t compilations;
	char tiers[256]; /* such as "turbofan 80%, baseline 20%"; empty if they are unknown */
};

/* `history` may be NULL. */
struct history_summary history_summarise(const struct jit_history *history,
					 const struct intern *names, uint32_t function);
