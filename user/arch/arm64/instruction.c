#include "arch/instruction.h"

#include "arch/arm64/decode.h"
#include "base/macros.h"

size_t arch_instruction_length(struct cursor code)
{
	return MIN(cursor_left(&code), ARM64_INSTRUCTION_SIZE);
}

/* An address takes several instructions to load. This takes from `code` those after the first. */
static uint64_t complete_address(struct cursor *code, uint8_t number, uint64_t value)
{
	for (struct cursor rest = *code;; *code = rest) {
		struct arm64_instruction next = arm64_take(&rest);
		uint64_t immediate = (uint64_t)next.immediate;

		if (next.first == number && next.operation == ARM64_INSERT)
			value = (value & ~(0xffffULL << next.shift)) | immediate << next.shift;
		else if (next.first == number && next.operation == ARM64_ADD && next.base == number)
			value += immediate;
		else
			return value;
	}
}

static bool take_reference(struct cursor *code, uint64_t pc, uint64_t *target)
{
	struct arm64_instruction instruction = arm64_take(code);

	*target = (uint64_t)instruction.immediate;
	switch (instruction.operation) {
	case ARM64_ADDRESS:
		*target += pc >> instruction.shift << instruction.shift;
		/* fallthrough */
	case ARM64_CONSTANT:
		*target = complete_address(code, instruction.first, *target);
		return instruction.operation == ARM64_ADDRESS || *target >> 16;
	case ARM64_BRANCH:
	case ARM64_CALL:
	case ARM64_JUMP:
		*target += pc;
		return instruction.base == ARM64_NONE;
	default:
		return false;
	}
}

bool arch_next_reference(struct cursor code, uint64_t address, struct code_reference *reference)
{
	const uint8_t *start = code.at;

	cursor_take(&code, reference->end);
	while (cursor_left(&code) >= ARM64_INSTRUCTION_SIZE) {
		reference->offset = (uint32_t)(code.at - start);

		bool is_found =
			take_reference(&code, address + reference->offset, &reference->target);

		reference->end = (uint32_t)(code.at - start);
		if (is_found)
			return true;
	}
	return false;
}
