/*
 * As much of an arm64 instruction as it takes to follow a function's stack and branches.
 *
 * Registers go by their DWARF numbers, so REG_SP is the stack pointer, and the zero register is
 * ARM64_NONE. Vector registers are left out, and so are the few moves from them to general ones.
 */
#pragma once

#include "arch/registers.h"
#include "base/cursor.h"

#define ARM64_INSTRUCTION_SIZE 4
#define ARM64_NONE 0xff

enum arm64_operation {
	ARM64_OTHER,
	ARM64_CONSTANT,	    /* first = immediate */
	ARM64_INSERT,	    /* the 16 bits of first from `shift` up = immediate */
	ARM64_ADDRESS,	    /* first = the pc, with its low `shift` bits cleared, + immediate */
	ARM64_ADD,	    /* first = base + immediate */
	ARM64_ADD_REGISTER, /* first = base + second * immediate */
	ARM64_LOAD,	    /* first, and second, = the words at base + immediate */
	ARM64_STORE,
	ARM64_BRANCH, /* on a condition, to the pc + immediate */

	/* After these, the next instruction does not simply follow. */
	ARM64_CALL, /* to base, or if that is none, to the pc + immediate */
	ARM64_JUMP,
	ARM64_RETURN, /* to base */
	ARM64_TRAP,
};

struct arm64_instruction {
	enum arm64_operation operation;
	uint8_t first, second, base;
	uint8_t shift;
	int64_t immediate;
	int32_t writeback;	 /* what a load or a store then adds to its base */
	register_mask clobbered; /* given values that the operation does not explain */
};

struct arm64_instruction arm64_decode(uint32_t word);

/* Takes the next instruction from `code`. At its end, that is a trap. */
static inline struct arm64_instruction arm64_take(struct cursor *code)
{
	return arm64_decode(cursor_u32(code));
}

/* Whether a load or a store is of the caller's frame pointer and the return address. */
static inline bool arm64_moves_record(const struct arm64_instruction *instruction)
{
	return instruction->first == REG_FP && instruction->second == REG_LR;
}
