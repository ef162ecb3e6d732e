/* Applying an unwind rule to one frame's registers, to get its caller's. */
#pragma once

#include "arch/cfi_rule.h"
#include "cfi/memory.h"

/* Fails unless the caller's pc and stack pointer can be had. Other registers may be unknown. */
bool cfi_rule_apply(const struct cfi_rule *rule, const struct registers *callee,
		    struct cfi_memory *memory, struct registers *caller);

/*
 * For a frame of whose stack pointer only a lower bound is known. If `rule` needs the true one,
 * this works it out from the frame pointer and where the rule puts the record, or fails.
 */
bool cfi_rule_recover_sp(const struct cfi_rule *rule, struct registers *frame);
