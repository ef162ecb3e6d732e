#include "runtimes/erlang/step.h"

#include "arch/arm64/decode.h"
#include "runtimes/erlang_abi.h"

#define TABLE_REGISTER 9
#define LITERAL_MASK 0xff00001f
#define LOAD_LITERAL 0x58000000

const uint8_t erlang_loop_sign[] = { 0x1f, 0x01, 0x00, 0x91 }; /* mov sp, x8 */

static enum erlang_flow flow_of(const struct arm64_instruction *in)
{
	switch (in->operation) {
	case ARM64_BRANCH:
		return FLOW_BRANCH;
	case ARM64_CALL:
		return FLOW_CALL;
	case ARM64_JUMP:
		return in->base == ARM64_NONE ? FLOW_JUMP : FLOW_COMPUTED_JUMP;
	case ARM64_RETURN:
		return FLOW_RETURN;
	case ARM64_TRAP:
		return FLOW_TRAP;
	default:
		return FLOW_ON;
	}
}

static void describe_field(const struct arm64_instruction *in, struct erlang_step *step)
{
	bool is_load = in->operation == ARM64_LOAD, is_second = in->second == ERLANG_REG_STACK;

	step->value = (uint64_t)in->immediate + (is_second ? WORD_SIZE : 0);
	if (is_second || in->first == ERLANG_REG_STACK)
		step->effect = is_load ? EFFECT_STACK_FROM_PROCESS : EFFECT_STACK_FROM_REGISTER;
	else
		step->effect = is_load ? EFFECT_LOADS_FIELD : EFFECT_STORES_FIELD;
}

struct erlang_step erlang_step_at(struct cursor code, uint64_t address)
{
	uint32_t word = cursor_u32(&code);
	struct arm64_instruction in = arm64_decode(word);
	struct erlang_step step = { ARM64_INSTRUCTION_SIZE, flow_of(&in),
				    .value = address + (uint64_t)in.immediate };

	if (in.base == ERLANG_REG_STACK) {
		bool is_sum = in.operation == ARM64_ADD && in.first == ERLANG_REG_STACK;

		step.growth = -(is_sum ? (int32_t)in.immediate : in.writeback);
	} else if (in.base == ERLANG_REG_PROCESS &&
		   (in.operation == ARM64_LOAD || in.operation == ARM64_STORE)) {
		describe_field(&in, &step);
	} else if (in.operation == ARM64_CONSTANT) {
		step.effect = EFFECT_CONSTANT;
		step.value = (uint64_t)in.immediate;
	} else if (in.operation == ARM64_INSERT) {
		step.effect = EFFECT_CONSTANT_PART;
		step.value = (uint64_t)in.immediate << in.shift;
	} else if (in.operation == ARM64_ADDRESS && in.first == TABLE_REGISTER) {
		step.effect = EFFECT_TABLE;
	} else if ((word & LITERAL_MASK) == (LOAD_LITERAL | TABLE_REGISTER)) {
		step.effect = EFFECT_TABLE_FROM_LITERAL;
		step.value =
			address + (uint64_t)((int32_t)(word << 8) >> 13) * ARM64_INSTRUCTION_SIZE;
	}
	return step;
}
