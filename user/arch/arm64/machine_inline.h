/* The functions of arch/frame.h on arm64. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "machine.h"

#define CFA_NEGATE_RA_STATE_WITH_PC 0x2c
#define CFA_NEGATE_RA_STATE 0x2d

/* gcc puts the record at the bottom of a frame, Go a word lower, and V8 and HotSpot at the top. */
static inline bool arch_is_frame_record(uint64_t fp, uint64_t sp, uint64_t caller_sp)
{
	return fp >= sp - WORD_SIZE && fp <= caller_sp - FRAME_RECORD_SIZE;
}

/* The processor knows which bits are a signature. One that signs nothing takes this for a nop. */
static inline uint64_t arch_strip_return_address(uint64_t saved)
{
	register uint64_t link __asm__("x30") = saved;

	__asm__("xpaclri" : "+r"(link));
	return link;
}

/* These say whether the return address is signed. It does no harm to strip one that is not. */
static inline bool arch_is_ignored_cfa_op(uint8_t op)
{
	return op == CFA_NEGATE_RA_STATE || op == CFA_NEGATE_RA_STATE_WITH_PC;
}

/* The variables follow two words that the C library keeps there. */
static inline int64_t arch_thread_locals_offset(uint32_t size __attribute__((unused)),
						uint32_t alignment)
{
	return alignment > 2 * WORD_SIZE ? alignment : 2 * WORD_SIZE;
}
