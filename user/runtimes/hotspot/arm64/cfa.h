/*
 * The CFA of an interpreted frame of HotSpot's, as a DWARF expression.
 *
 * A frame keeps its caller's stack pointer below its record. A compiled caller needs that, since
 * the call extended its frame. But an interpreted caller's lies beyond room that it was not using,
 * where its callee's frame now is. So the CFA is the higher of that and the end of the record.
 */
#pragma once

#include "arch/cfi_writer.h"

/* Replaces the two values on top of the stack with the higher. */
#define OPS_HIGHER DW_OP_over, DW_OP_over, DW_OP_gt, DW_OP_bra, 1, 0, DW_OP_swap, DW_OP_drop

#define OPS_INTERPRETED_CFA                                                                  \
	DW_OP_breg0 + REG_FP, CFI_SMALL_SLEB(-WORD_SIZE), DW_OP_deref, DW_OP_breg0 + REG_FP, \
		FRAME_RECORD_SIZE, OPS_HIGHER
