/* The registers that unwinding tracks on x86-64, by DWARF number. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum register_number {
	REG_AX,
	REG_DX,
	REG_CX,
	REG_BX,
	REG_SI,
	REG_DI,
	REG_FP,
	REG_SP,
	REG_8,
	REG_9,
	REG_10,
	REG_11,
	REG_12,
	REG_13,
	REG_14,
	REG_15,
	REG_PC, /* also the column of the return address */
	REGISTER_COUNT,
};

#define REGISTER_BIT(number) (1u << (number))
#define REGISTERS_ALL (REGISTER_BIT(REGISTER_COUNT) - 1)
#define REGISTERS_CALLEE_SAVED                                                \
	(REGISTER_BIT(REG_BX) | REGISTER_BIT(REG_FP) | REGISTER_BIT(REG_12) | \
	 REGISTER_BIT(REG_13) | REGISTER_BIT(REG_14) | REGISTER_BIT(REG_15))

#define WORD_SIZE 8
/* A frame record is the caller's frame pointer, then the return address. */
#define FRAME_RECORD_SIZE 16

struct registers {
	uint64_t value[REGISTER_COUNT];
	uint32_t known; /* a bit for each */
};

static inline bool registers_get(const struct registers *registers, uint64_t number,
				 uint64_t *value)
{
	if (number >= REGISTER_COUNT || !(registers->known & REGISTER_BIT(number)))
		return false;
	*value = registers->value[number];
	return true;
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
	registers->value[number] = value;
	registers->known |= REGISTER_BIT(number);
}
