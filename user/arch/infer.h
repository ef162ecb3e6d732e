/*
 * Deducing an unwind rule from machine code that has no call frame information.
 *
 * The frame pointer alone skips a caller in a prologue, in an epilogue and in a function that
 * sets up no frame. But the code knows its own way out: following it forward from the pc, while
 * tracking the stack pointer, leads to a return, and so to where the return address is.
 */
#pragma once

#include "arch/cfi_rule.h"
#include "base/cursor.h"

/* In rising order of trust. */
enum cfi_inference {
	CFI_INFERRED_NOTHING,
	CFI_INFERRED_AT_LEAST,	/* the frame has this shape, but may lie further up the stack */
	CFI_INFERRED_FROM_JUMP, /* took an indirect jump for a tail call */
	CFI_INFERRED_PAST_CALL, /* assumed that a call returns, with the stack as it was */
	CFI_INFERRED_EXACTLY,
};

struct cfi_code;

/* What is known about a pc besides its code. */
struct cfi_surroundings {
	bool is_return;
	bool is_in_file; /* and so laid out by a linker, one function after another */
	bool is_brief;	 /* the search may take no longer than one without all this */
	uint64_t entry;	 /* of its function; 0 if unknown */
	/* Fails unless a file has a rule for `address`. */
	bool (*find_rule)(struct cfi_code *code, uint64_t address, struct cfi_rule *rule);
};

struct cfi_code {
	/* Returns how many bytes it read, and may stop at the end of a function. */
	size_t (*read)(struct cfi_code *code, uint64_t address, uint8_t *out, size_t size);
	/*
	 * Optional. It asks for a thorough search, which takes the code to follow the C calling
	 * convention. A machine that has only one search may ignore it.
	 */
	const struct cfi_surroundings *surroundings;
};

/* Returns how far to trust `rule`, the rule at `pc`. The work is bounded, whatever the code. */
enum cfi_inference cfi_infer(struct cfi_code *code, uint64_t pc, struct cfi_rule *rule);

/* Whether the function that starts at `entry` may move the stack pointer on its way in. */
bool cfi_opens_frame(struct cfi_code *code, uint64_t entry);

/* Whether `code` ends with a call, as the code before a true return address does. */
bool cfi_follows_call(struct cursor code);
