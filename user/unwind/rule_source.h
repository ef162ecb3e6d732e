/*
 * Unwind rules from a VM's own records, for generated code that no file or log describes.
 *
 * A VM reader sets its process's `rule_source`. The unwinder then asks it first at every frame
 * outside a file, and tries nothing else on a frame that it claims.
 */
#pragma once

#include "arch/cfi_rule.h"
#include "cfi/memory.h"
#include "unwind/frame_facts.h"

enum rule_offer {
	RULE_NOT_CLAIMED, /* the code is not the VM's */
	RULE_NONE_LEFT,
	RULE_SURE, /* at a return address, for as long as is_caller() finds the same code there */
	RULE_GUESSED, /* the caller must prove itself */
	RULE_ROOT,    /* the walk ends here, since the reader has the callers from elsewhere */
};

struct rule_source {
	/* Gives the best rule for attempt 0, and others for as long as each is rejected. */
	enum rule_offer (*offer)(struct rule_source *source, const struct cached_pc *where,
				 const struct registers *frame, unsigned attempt,
				 struct cfi_rule *rule);

	/*
	 * Whether a frame can be waiting at `where` for the code at `callee`, if the VM can say.
	 * `guessed` is that frame's registers if they rest on a guess, and otherwise NULL.
	 */
	enum answer (*is_caller)(struct rule_source *source, uint64_t callee,
				 const struct cached_pc *where, const struct registers *guessed,
				 struct cfi_memory *stack);

	/* Its reader wants more of the last frame's registers than a physical frame keeps. */
	bool needs_registers;
};
