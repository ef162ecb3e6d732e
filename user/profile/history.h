/* What the JIT did to each function: the time spent in each tier, and how often it was compiled. */
#pragma once

#include "profile/profile.h"

struct jit_history *history_create(void);
void history_destroy(struct jit_history *history);

/* `function` and `tier` are names in the profile. */
void history_add_sample(struct profile *profile, uint32_t function, uint32_t tier);

/* Most functions are never sampled, so this keeps their names out of the profile. */
void history_add_compilation(struct profile *profile, const char *function);

uint64_t history_compilations(const struct profile *profile, uint32_t function);

/* Such as "turbofan 80%, baseline 20%"; empty if tiers are unknown. */
void history_describe_tiers(const struct profile *profile, uint32_t function, char *out,
			    size_t size);
