/* What a listing needs to know about machine code, beyond what the disassembler prints. */
#pragma once

#include "base/cursor.h"
#include "machine.h"

/* Returns the length of the first instruction in `code`, or the least to skip if it is invalid. */
size_t arch_instruction_length(struct cursor code);

/* A call, a far jump, or the loading of an address for one. A zeroed one starts a search. */
struct code_reference {
	uint32_t offset; /* of the instruction, in the code */
	uint32_t end;
	uint64_t target;
};

/* Moves `reference` to the next one in `code`, which runs at `address`. Fails after the last. */
bool arch_next_reference(struct cursor code, uint64_t address, struct code_reference *reference);
