#include "arch/instruction.h"

#include "arch/x86_64/decode.h"

size_t arch_instruction_length(struct cursor code)
{
	struct x86_instruction instruction;

	return x86_decode(code, &instruction) ? instruction.length : 1;
}

/* `end` is the address after the instruction, from which a displacement counts. */
static bool find_target(const struct x86_instruction *instruction, uint64_t end, uint64_t *target)
{
	uint8_t opcode = instruction->opcode;
	bool is_plain = instruction->map == X86_MAP_PLAIN;

	*target = (uint64_t)instruction->immediate;
	if (is_plain && (opcode & 0xf8) == 0xb8)
		return instruction->is_wide;
	*target += end;
	return is_plain ? opcode == 0xe8 || opcode == 0xe9
			: instruction->map == X86_MAP_0F && !instruction->is_vector &&
				  (opcode & 0xf0) == 0x80;
}

bool arch_next_reference(struct cursor code, uint64_t address, struct code_reference *reference)
{
	struct x86_instruction instruction;
	size_t size = cursor_left(&code);

	while (reference->end < size) {
		uint32_t offset = reference->end;
		bool is_valid =
			x86_decode(cursor_over(code.at + offset, size - offset), &instruction);

		reference->offset = offset;
		reference->end += is_valid ? instruction.length : 1;
		if (is_valid &&
		    find_target(&instruction, address + reference->end, &reference->target))
			return true;
	}
	return false;
}
