/* What the code at an address says about unwinding from it. Each fact is worked out once. */
#pragma once

#include "unwind/frame_cache.h"
#include "unwind/short_rule.h"

/* These return NULL if there is no such rule. */
const struct cfi_rule *cached_pc_jit_rule(const struct cached_pc *pc);
const struct cfi_rule *cached_pc_file_rule(const struct cached_pc *pc);
const struct cfi_rule *cached_pc_runtime_rule(const struct cached_pc *pc);
const struct cfi_rule *cached_pc_inferred_rule(const struct cached_pc *pc,
					       enum cfi_inference *trust);
const struct cfi_rule *cached_pc_searched_rule(const struct cached_pc *pc,
					       enum cfi_inference *trust);

static inline const struct short_rule *cached_pc_short_rule(const struct cached_pc *pc)
{
	uint32_t number = pc->entry->short_rule;

	return number ? intern_data(&pc->cache->short_rules, number - 1) : NULL;
}

/* It is kept for as long as the entry has the same code. */
void cached_pc_keep_short_rule(const struct cached_pc *pc, struct short_rule rule);

enum cfi_record cached_pc_record(const struct cached_pc *pc);

void cached_pc_learn_call(const struct cached_pc *pc);

/* For a return address: whether the instruction before it is a call. */
static inline enum answer cached_pc_follows_call(const struct cached_pc *pc)
{
	if (cached_pc_must_learn(pc, FACT_FOLLOWS_CALL))
		cached_pc_learn_call(pc);
	return pc->entry->follows_call;
}
