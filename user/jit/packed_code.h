/*
 * Code that nobody has asked about, kept in half the memory that a timeline would take for it.
 *
 * A long-running process may have logged a million functions, of which a profile touches a few
 * thousand. Packed code overlaps no other code, packed or not, so it can join the timeline at any
 * moment with the same result. It does when the timeline is first asked about its addresses.
 */
#pragma once

#include "base/idmap.h"
#include "jit/code.h"

struct packed_code {
	struct timeline_reserve reserve;
	struct timeline *timeline;
	size_t least_ranges; /* a timeline with fewer takes all code itself */
	struct idmap pages;  /* by number, where the code that starts in each lies */
	ARRAY(char) records;
	size_t count;
	uint64_t lowest, highest; /* no code lies beyond these addresses */
};

/* Neither may move afterwards. */
void packed_code_init(struct packed_code *packed, struct timeline *timeline);
void packed_code_deinit(struct packed_code *packed);

/* As jit_code_add(), but copies `code`. Fails if that must go in the timeline itself. */
bool packed_code_add(struct timeline *timeline, const struct jit_code *code, uint64_t since);
