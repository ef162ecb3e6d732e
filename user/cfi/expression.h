/* The DWARF expressions that call frame information can hold. */
#pragma once

#include "arch/registers.h"
#include "base/cursor.h"
#include "cfi/memory.h"

/* Starts with `*initial` on the stack, if given. Fails if `code` is corrupt or never ends. */
bool cfi_evaluate(struct cursor code, const struct registers *registers, struct cfi_memory *memory,
		  const uint64_t *initial, uint64_t *result);
