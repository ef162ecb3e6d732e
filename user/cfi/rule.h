/* Applying an unwind rule to one frame's registers, to get its caller's. */
#pragma once

#include "arch/cfi_rule.h"
#include "cfi/memory.h"

/* Fails unless the caller's pc and stack pointer can be had. Other registers may be unknown. */
bool cfi_rule_apply(const struct cfi_rule *rule, const struct registers *callee,
		    struct cfi_memory *memory, struct registers *caller);
