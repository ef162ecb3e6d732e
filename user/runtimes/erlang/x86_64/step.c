#include "runtimes/erlang/step.h"

#include "arch/x86_64/decode.h"

#define X86_RAX 0
#define X86_PROCESS 13

const uint8_t erlang_loop_sign[] = { 0x48, 0x83, 0xe4, 0xc0 }; /* and rsp, -64 */

static enum erlang_flow flow_of(const struct x86_instruction *in)
{
	if (in->map != X86_MAP_PLAIN) {
		if (in->map != X86_MAP_0F || in->is_vector)
			return FLOW_ON;
		return (in->opcode & 0xf0) == 0x80 ? FLOW_BRANCH
		       : in->opcode == 0x0b	   ? FLOW_TRAP
						   : FLOW_ON;
	}
	switch (in->opcode) {
	case 0x70 ... 0x7f:
		return FLOW_BRANCH;
	case 0xe9:
	case 0xeb:
		return FLOW_JUMP;
	case 0xc3:
		return FLOW_RETURN;
	case 0x00: /* Padding and data start so, and no generated code does. */
	case 0xcc:
		return FLOW_TRAP;
	default:
		return x86_is_call(in)				  ? FLOW_CALL
		       : in->opcode == 0xff && (in->reg & 7) == 4 ? FLOW_COMPUTED_JUMP
								  : FLOW_ON;
	}
}

static int32_t growth_of(const struct x86_instruction *in)
{
	unsigned extension = in->reg & 7;

	switch (in->opcode) {
	case 0x50 ... 0x57:
	case 0x68:
	case 0x6a:
		return WORD_SIZE;
	case 0x58 ... 0x5f:
	case 0x8f:
		return -WORD_SIZE;
	case 0xff:
		return extension == 6 ? WORD_SIZE : 0;
	case 0x81:
	case 0x83: /* add, sub */
		if (in->direct != X86_RSP || (extension != 0 && extension != 5))
			return 0;
		return (int32_t)(extension ? in->immediate : -in->immediate);
	case 0x8d: /* lea */
		return in->reg == X86_RSP && in->base == X86_RSP
			       ? (int32_t)(-(int64_t)in->displacement)
			       : 0;
	default:
		return 0;
	}
}

static void describe_move(const struct x86_instruction *in, struct erlang_step *step)
{
	bool is_load = in->opcode == 0x8b;

	if (in->base == X86_PROCESS) {
		step->effect = !is_load		    ? EFFECT_STORES_FIELD
			       : in->reg == X86_RSP ? EFFECT_STACK_FROM_PROCESS
						    : EFFECT_LOADS_FIELD;
		step->value = (uint64_t)in->displacement;
	} else if ((is_load ? in->reg : in->direct) == X86_RSP &&
		   (is_load ? in->direct : in->reg) == X86_RBP) {
		step->effect = EFFECT_STACK_FROM_REGISTER;
	}
}

struct erlang_step erlang_step_at(struct cursor code, uint64_t address)
{
	struct x86_instruction in;

	if (!x86_decode(code, &in))
		return (struct erlang_step){ 1, FLOW_TRAP };

	uint64_t end = address + in.length;
	struct erlang_step step = { in.length, flow_of(&in),
				    .value = end + (uint64_t)in.immediate };

	if (in.map != X86_MAP_PLAIN || step.flow != FLOW_ON)
		return step;
	step.growth = growth_of(&in);
	if (in.opcode == 0xc9) {
		step.effect = EFFECT_LEAVES_FRAME;
	} else if (in.is_wide && (in.opcode == 0x89 || in.opcode == 0x8b)) {
		describe_move(&in, &step);
	} else if ((in.opcode & 0xf8) == 0xb8 || (in.opcode == 0xc7 && in.direct != X86_NONE)) {
		step.effect = EFFECT_CONSTANT;
		step.value = (uint64_t)in.immediate;
	} else if (in.opcode == 0x8d && in.is_relative && in.reg == X86_RAX) {
		step.effect = EFFECT_TABLE;
		step.value = end + (uint64_t)in.displacement;
	}
	return step;
}
