/*
 * Deducing an unwind rule from machine code that has no call frame information.
 *
 * The frame pointer alone skips a caller in a prologue, in an epilogue and in a function that
 * sets up no frame. But the code knows its own way out: following it forward from the pc, while
 * tracking the stack pointer, leads to a return, and so to where the return address is.
 */
#pragma once

#include "arch/cfi_code.h"
#include "base/cursor.h"

/* Returns how far to trust `rule`, the rule at `pc`. The work is bounded, whatever the code. */
enum cfi_inference cfi_infer(struct cfi_code *code, uint64_t pc, struct cfi_rule *rule);

/* Whether the function that starts at `entry` may move the stack pointer on its way in. */
bool cfi_opens_frame(struct cfi_code *code, uint64_t entry);

/* What a function's first instructions make the frame pointer point to. */
enum cfi_record {
	CFI_RECORD_UNKNOWN,
	CFI_RECORD_OWN,
	/* It takes over a frame that has a record, and copies that record's frame pointer. */
	CFI_RECORD_COPIED,
};

enum cfi_record cfi_find_record(struct cfi_code *code, uint64_t entry);

/* Each machine supplies the rest. */

/* Fails unless `pc` is in code that is the same in every program, and that no table describes. */
bool cfi_find_fixed_rule(struct cfi_code *code, uint64_t pc, struct cfi_rule *rule);

/* Whether `code` ends with a call, as the code before a true return address does. */
bool cfi_follows_call(struct cursor code);
