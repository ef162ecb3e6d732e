/* The stack, or whatever else an unwind rule may read, a word at a time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cfi_memory {
	bool (*read_word)(struct cfi_memory *memory, uint64_t address, uint64_t *value);
	/* Optional: words from `address` on, for `reach` bytes, can be taken straight from here. */
	const uint8_t *bytes;
	uint64_t address;
	uint64_t reach;
};

static inline bool cfi_memory_read(struct cfi_memory *memory, uint64_t address, uint64_t *value)
{
	if (address - memory->address >= memory->reach)
		return memory->read_word(memory, address, value);
	memcpy(value, memory->bytes + (address - memory->address), sizeof(*value));
	return true;
}
