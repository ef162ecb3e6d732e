/*
 * The registers of one frame, by DWARF number.
 *
 * machine.h, in the folder of the machine that is built for, lists them. Code outside arch/ names
 * only REG_PC, REG_SP and REG_FP. Sets of registers are constants, for the unwinder's sake.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "machine.h"

typedef uint64_t register_mask;

#define REGISTER_BIT(number) ((register_mask)1 << (number))
#define REGISTERS_ALL (REGISTER_BIT(REGISTER_COUNT) - 1)

_Static_assert(REGISTER_COUNT < 8 * sizeof(register_mask), "a mask has a bit for each register");

/* Returns the lowest number in a mask that is not empty. */
static inline unsigned register_mask_first(register_mask mask)
{
	return (unsigned)__builtin_ctzll(mask);
}

struct registers {
	uint64_t value[REGISTER_COUNT];
	register_mask known;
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
