/* The DWARF expressions that call frame information can hold. */
#pragma once

#include "base/cursor.h"
#include "cfi/rule.h"

/* Starts with `*initial` on the stack, if given. Fails on one that is corrupt or never ends. */
bool cfi_evaluate(struct cursor code, const struct registers *registers, struct cfi_memory *memory,
		  const uint64_t *initial, uint64_t *result);
