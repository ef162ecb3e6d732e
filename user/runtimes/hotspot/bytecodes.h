/* The numbers of Java's bytecodes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	FIRST_BRANCH = 0x99,
	LAST_BRANCH = 0xa7,
	FIRST_INVOKE = 0xb6,
	LAST_INVOKE = 0xba,
	FIRST_REWRITTEN = 0xca, /* no class file has these */
};

static inline bool hotspot_is_invoke(uint8_t bytecode)
{
	return bytecode >= FIRST_INVOKE && bytecode <= LAST_INVOKE;
}
