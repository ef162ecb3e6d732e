/* Running an FDE's call frame instructions up to one address. */
#pragma once

#include "cfi/entry.h"
#include "cfi/rule.h"

/*
 * Gives the rule at `pc`, and in `*row_end` the next address at which it may change. Programs
 * only run forward, so time is bounded by their size.
 */
bool cfi_program_run(const struct cfi_fde *fde, uint64_t pc, struct cfi_rule *rule,
		     uint64_t *row_end);
