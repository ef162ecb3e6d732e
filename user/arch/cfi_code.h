/* Where a search for an unwind rule gets its machine code, and what comes of it. */
#pragma once

#include "arch/cfi_rule.h"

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
	/* Optional. It asks for the search in arch/long_search.h. */
	const struct cfi_surroundings *surroundings;
};
