#include "runtimes/hotspot/frame_shapes.h"

#include "arch/x86_64/decode.h"
#include "base/macros.h"

/* On entry to the interpreter it has the caller's stack pointer, and then the bytecode pointer. */
#define REG_SENDER_SP REG_13
#define BODY_STEPS 8
#define LEAVING_STEPS 8
#define MOST_PUSHES 16
#define LARGEST_SPILL 4096

const struct hotspot_interpreter hotspot_interpreter = { REG_BX, REG_13, -8 * WORD_SIZE };

void hotspot_rule_fixed(struct cfi_rule *rule, uint32_t size)
{
	cfi_rule_init(rule, REG_SP, (int32_t)size);
	if (size >= FRAME_RECORD_SIZE)
		cfi_rule_set(rule, REG_FP, CFI_AT_OFFSET, -FRAME_RECORD_SIZE);
}

void hotspot_rule_interpreted(struct cfi_rule *rule)
{
	/* A call can extend the caller's frame, so the caller's own rsp is kept below rbp. */
	cfi_rule_init(rule, REG_FP, -WORD_SIZE);
	rule->cfa.kind = CFI_AT_REGISTER;
	cfi_rule_set_relative(rule, REG_FP, CFI_AT_REGISTER, REG_FP, 0);
	cfi_rule_set_relative(rule, REG_PC, CFI_AT_REGISTER, REG_FP, WORD_SIZE);
}

enum effect {
	EFFECT_OTHER,
	EFFECT_PUSH,
	EFFECT_POP,
	EFFECT_ADD_TO_SP,
	EFFECT_SUBTRACT_FROM_SP,
	EFFECT_SET_SP, /* from a register */
	EFFECT_SAVE_FP,
	EFFECT_JUMP,
	EFFECT_JUMP_TO_REGISTER,
	EFFECT_RETURN,
	EFFECT_END, /* a call, or whatever else cannot be followed */
};

static enum effect effect_of(const struct x86_instruction *in)
{
	unsigned operation = in->reg & 7;

	if (in->map != X86_MAP_PLAIN)
		return EFFECT_OTHER;
	switch (in->opcode) {
	case 0x50 ... 0x57:
	case 0x68:
	case 0x6a:
	case 0x9c:
		return EFFECT_PUSH;
	case 0x58 ... 0x5f:
	case 0x8f:
	case 0x9d:
		return EFFECT_POP;
	case 0x81:
	case 0x83:
		if (in->direct != X86_RSP || (operation != 0 && operation != 5))
			return EFFECT_OTHER;
		return operation ? EFFECT_SUBTRACT_FROM_SP : EFFECT_ADD_TO_SP;
	case 0x89:
		return in->base == X86_RSP && in->reg == X86_RBP ? EFFECT_SAVE_FP : EFFECT_OTHER;
	case 0x8b:
		return in->reg == X86_RSP && in->direct != X86_NONE ? EFFECT_SET_SP : EFFECT_OTHER;
	case 0xc3:
		return EFFECT_RETURN;
	case 0xe9:
	case 0xeb:
		return EFFECT_JUMP;
	case 0xff:
		if (operation == 4 && in->direct != X86_NONE)
			return EFFECT_JUMP_TO_REGISTER;
		return operation == 6 ? EFFECT_PUSH : operation < 2 ? EFFECT_OTHER : EFFECT_END;
	case 0xc9:
	case 0xcc:
	case 0xe8:
	case 0xf4:
		return EFFECT_END;
	default:
		return EFFECT_OTHER;
	}
}

static enum effect step(struct cursor *code, struct x86_instruction *instruction)
{
	if (!x86_decode(*code, instruction))
		return EFFECT_END;
	cursor_take(code, instruction->length);
	return effect_of(instruction);
}

static int64_t bytes_freed(enum effect effect, const struct x86_instruction *instruction)
{
	switch (effect) {
	case EFFECT_PUSH:
		return -WORD_SIZE;
	case EFFECT_POP:
		return WORD_SIZE;
	case EFFECT_ADD_TO_SP:
		return instruction->immediate;
	case EFFECT_SUBTRACT_FROM_SP:
		return -instruction->immediate;
	default:
		return 0;
	}
}

static bool moves_fp(const struct x86_instruction *instruction)
{
	return (instruction->opcode & 0xf0) == 0x50 && instruction->reg == X86_RBP;
}

/* Follows the code to a place where the frame is known to be complete, or to be gone. */
void hotspot_rule_interrupted(struct cfi_rule *rule, struct cursor code, uint32_t frame_size,
			      uint32_t prologue_left)
{
	const uint8_t *start = code.at;
	bool will_save_fp = false, will_restore_fp = false, is_gone = false;
	struct x86_instruction instruction;
	int64_t freed = 0;

	for (unsigned steps = 0; steps < BODY_STEPS;) {
		bool is_in_prologue = (size_t)(code.at - start) < prologue_left;
		enum effect effect = step(&code, &instruction);

		if (effect >= EFFECT_JUMP) {
			is_gone = effect == EFFECT_RETURN ||
				  (effect != EFFECT_END && (will_restore_fp || is_in_prologue));
			break;
		}
		freed += bytes_freed(effect, &instruction);
		will_save_fp |=
			is_in_prologue && (effect == EFFECT_SAVE_FP ||
					   (effect == EFFECT_PUSH && moves_fp(&instruction)));
		will_restore_fp |= effect == EFFECT_POP && moves_fp(&instruction);
		/* A prologue or an epilogue is followed to its end, however long. */
		steps += !is_in_prologue && !will_restore_fp;
	}

	int64_t used = freed + (is_gone ? WORD_SIZE : frame_size);

	if (used < WORD_SIZE || used > INT32_MAX)
		used = WORD_SIZE;
	if (will_save_fp || (is_gone && !will_restore_fp))
		cfi_rule_init(rule, REG_SP, (int32_t)used);
	else
		hotspot_rule_fixed(rule, (uint32_t)used);
}

uint32_t hotspot_count_popped(struct cursor code)
{
	struct x86_instruction instruction;
	enum effect effect = step(&code, &instruction);
	uint32_t popped = 0;

	for (; effect == EFFECT_POP; effect = step(&code, &instruction))
		popped += WORD_SIZE;

	int64_t freed = popped;

	/* A barrier's slow path restores what it saved, and jumps back. An epilogue pops rbp. */
	for (; effect < EFFECT_JUMP && !(effect == EFFECT_POP && moves_fp(&instruction));
	     effect = step(&code, &instruction))
		freed += bytes_freed(effect, &instruction);
	return effect == EFFECT_JUMP && freed >= 0 && freed <= LARGEST_SPILL ? (uint32_t)freed
									     : popped;
}

uint32_t hotspot_find_frame_record(struct cursor routine)
{
	static const uint8_t enter[] = { 0x55, 0x48, 0x8b, 0xec }; /* push rbp; mov rbp, rsp */
	const uint8_t *found = memmem(routine.at, cursor_left(&routine), enter, sizeof(enter));

	return found ? (uint32_t)(found - routine.at + sizeof(enter)) : 0;
}

/* What follows `leave`: pop the return address, restore the caller's rsp, and jump. */
bool hotspot_rule_leaving(struct cfi_rule *rule, struct cursor code)
{
	struct x86_instruction instruction;
	uint8_t popped = X86_NONE, sender_sp = X86_RSP;

	for (unsigned steps = 0; steps < LEAVING_STEPS; steps++) {
		enum effect effect = step(&code, &instruction);

		if (effect == EFFECT_POP && !steps) {
			popped = instruction.reg;
		} else if (effect == EFFECT_SET_SP) {
			sender_sp = instruction.direct;
		} else if (effect == EFFECT_JUMP_TO_REGISTER) {
			cfi_rule_init(rule, x86_dwarf_number(sender_sp), 0);
			if (popped == instruction.direct)
				cfi_rule_set_relative(rule, REG_PC, CFI_AT_REGISTER, REG_SP, 0);
			else
				cfi_rule_set_relative(rule, REG_PC, CFI_IS_REGISTER,
						      x86_dwarf_number(instruction.direct), 0);
			return true;
		} else if (effect != EFFECT_OTHER) {
			break;
		}
	}
	return false;
}

bool hotspot_guess_entering(struct cfi_rule *rule, unsigned release __attribute__((unused)),
			    const struct registers *frame, bool has_record, unsigned attempt)
{
	/* Where the caller's rsp may be, and where the return address. */
	static const struct {
		uint8_t cfa_base, cfa_offset;
		uint8_t pc_kind, pc_base, pc_offset;
	} guesses[] = {
		{ REG_SENDER_SP, 0, CFI_AT_REGISTER, REG_SP, 0 },
		{ REG_SP, WORD_SIZE, CFI_AT_REGISTER, REG_SP, 0 },
		{ REG_SENDER_SP, 0, CFI_IS_REGISTER, REG_AX, 0 },
		{ REG_SP, 0, CFI_IS_REGISTER, REG_AX, 0 },
		{ REG_SENDER_SP, 0, CFI_AT_REGISTER, REG_SP, WORD_SIZE },
		/* An adapter keeps its own rsp there while it calls into the JVM. */
		{ REG_SENDER_SP, WORD_SIZE, CFI_AT_REGISTER, REG_SENDER_SP, 0 },
	};

	if (has_record) {
		hotspot_rule_interpreted(rule);
		if (frame->value[REG_SP] == frame->value[REG_FP])
			rule->cfa = (struct cfi_location){ CFI_IS_REGISTER, REG_SENDER_SP };
		return !attempt;
	}
	if (attempt >= ARRAY_SIZE(guesses))
		return false;
	cfi_rule_init(rule, guesses[attempt].cfa_base, guesses[attempt].cfa_offset);
	cfi_rule_set_relative(rule, REG_PC, guesses[attempt].pc_kind, guesses[attempt].pc_base,
			      guesses[attempt].pc_offset);
	return true;
}

/* The barrier at a compiled method's entry pushes a word before it makes its frame record. */
static void init_entry_barrier_rule(struct cfi_rule *rule)
{
	cfi_rule_init(rule, REG_FP, FRAME_RECORD_SIZE + WORD_SIZE);
	cfi_rule_set_relative(rule, REG_FP, CFI_AT_REGISTER, REG_FP, 0);
}

bool hotspot_guess_pushed(struct cfi_rule *rule, uint32_t frame_size, unsigned attempt)
{
	if (attempt == 0 && frame_size)
		hotspot_rule_fixed(rule, frame_size);
	else if (attempt <= 1)
		cfi_rule_init_entry(rule);
	else if (attempt == 2)
		cfi_rule_init_frame_pointer(rule);
	else if (attempt == 3)
		init_entry_barrier_rule(rule);
	else if (frame_size)
		hotspot_rule_fixed(rule, frame_size + (attempt - 3) * WORD_SIZE);
	else
		cfi_rule_init(rule, REG_SP, (int32_t)(attempt - 2) * WORD_SIZE);
	return attempt <= 3 + MOST_PUSHES;
}

/* `test eax, [...]`, which reads a page that the JVM protects when it wants threads to stop. */
bool hotspot_is_poll(struct cursor code)
{
	struct x86_instruction in;

	return x86_decode(code, &in) && in.map == X86_MAP_PLAIN && in.opcode == 0x85 && !in.reg &&
	       in.direct == X86_NONE;
}
