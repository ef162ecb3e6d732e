/* Just enough of an x86-64 decoder to find each instruction's length and its main operands. */
#pragma once

#include "arch/registers.h"
#include "base/cursor.h"

#define X86_LONGEST 15

enum x86_map {
	X86_MAP_PLAIN,
	X86_MAP_0F,
	X86_MAP_0F38,
	X86_MAP_0F3A,
};

/* Registers go by their hardware numbers here. */
#define X86_RSP 4
#define X86_RBP 5
#define X86_NONE 16

/* Only the first eight are in another order in DWARF. */
static inline unsigned x86_dwarf_number(unsigned hardware)
{
	static const uint8_t low[] = { REG_AX, REG_CX, REG_DX, REG_BX,
				       REG_SP, REG_FP, REG_SI, REG_DI };

	return hardware < sizeof(low) ? low[hardware] : hardware;
}

struct x86_instruction {
	uint8_t length;
	uint8_t map;
	uint8_t opcode;
	bool is_wide;	/* REX.W */
	bool is_narrow; /* the operand-size prefix */
	bool is_vector; /* VEX or EVEX */
	bool has_rex;
	bool is_relative; /* its memory operand is at a distance from the next instruction */
	uint8_t reg;	  /* ModRM.reg, or the register in the opcode's low bits */
	uint8_t direct;	  /* ModRM.rm, if it names a register */
	uint8_t base;	  /* of a memory operand that has no index */
	int32_t displacement;
	int64_t immediate;
};

bool x86_decode(struct cursor code, struct x86_instruction *instruction);

static inline bool x86_is_call(const struct x86_instruction *in)
{
	return in->map == X86_MAP_PLAIN &&
	       (in->opcode == 0xe8 || (in->opcode == 0xff && (in->reg & 7) == 2));
}
