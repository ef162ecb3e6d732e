/*
 * Call frame information with no ELF file around it, as in a jitdump's UNWINDING_INFO.
 *
 * The bytes are an .eh_frame and an .eh_frame_hdr in either order. Nothing says at which address
 * they were meant to lie, though their pointers are relative to it, so it has to be deduced.
 */
#pragma once

#include "base/cursor.h"
#include "cfi/rule.h"

struct jitdump_eh_frame {
	struct cursor data;
	uint64_t header_size;
	/* The first function that the data describes. */
	uint64_t anchor_address;
	uint64_t anchor_size;
};

/* Finds the rule at `pc` in the function that starts at `function`. */
bool jitdump_eh_frame_find(const struct jitdump_eh_frame *info, uint64_t function, uint64_t pc,
			   struct cfi_rule *rule);
