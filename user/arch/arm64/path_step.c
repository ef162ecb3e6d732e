/* What the instructions of arm64 do to a path. */
#include "arch/arm64/decode.h"
#include "arch/infer.h"
#include "arch/path.h"
#include "base/macros.h"

#define NOP 0xd503201f

static struct path_value value_of(const struct path *path, uint8_t number)
{
	return number == ARM64_NONE ? (struct path_value){ .kind = PATH_NUMBER }
				    : path->registers[number];
}

/* Other stores would crowd these out of the path. */
static bool is_worth_storing(const struct path *path, uint8_t number, struct path_value address)
{
	return path_is_relative_to(address, REG_SP) &&
	       (REGISTERS_CALLEE_SAVED | REGISTER_BIT(REG_LR)) & REGISTER_BIT(number) &&
	       (path->registers[number].kind == PATH_ORIGINAL || number >= REG_FP);
}

static void transfer(struct path *path, const struct arm64_instruction *in)
{
	struct path_value address = path_plus(value_of(path, in->base), in->immediate);
	const uint8_t numbers[] = { in->first, in->second };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++, address = path_plus(address, WORD_SIZE)) {
		if (numbers[i] == ARM64_NONE)
			continue;
		if (in->operation == ARM64_LOAD)
			path->registers[numbers[i]] = path_load(path, address);
		else if (is_worth_storing(path, numbers[i], address))
			path_store(path, address, path->registers[numbers[i]]);
	}
}

/* `pc` is the instruction's. */
static void compute(struct path *path, const struct arm64_instruction *in, uint64_t pc)
{
	struct path_value base = value_of(path, in->base), second = value_of(path, in->second);
	uint64_t immediate = (uint64_t)in->immediate, old;

	if (in->operation == ARM64_CONSTANT)
		path_set_constant(path, in->first, immediate);
	else if (in->operation == ARM64_ADDRESS)
		path_set_constant(path, in->first, (pc >> in->shift << in->shift) + immediate);
	else if (in->operation == ARM64_INSERT && path_get_constant(path, in->first, &old))
		path_set_constant(path, in->first,
				  (old & ~(0xffffULL << in->shift)) | immediate << in->shift);
	else if (in->operation == ARM64_ADD)
		path->registers[in->first] = path_plus(base, in->immediate);
	else if (in->operation == ARM64_ADD_REGISTER && second.kind == PATH_NUMBER)
		path->registers[in->first] = path_plus(base, second.offset * in->immediate);
	else
		path->registers[in->first] = PATH_UNKNOWN_VALUE;
}

static void execute(struct path *path, const struct arm64_instruction *in, uint64_t pc,
		    struct path_step *step)
{
	switch (in->operation) {
	case ARM64_OTHER:
		break;
	case ARM64_LOAD:
	case ARM64_STORE:
		transfer(path, in);
		if (in->operation == ARM64_STORE && arm64_moves_record(in))
			step->flow = PATH_BUILDS_RECORD;
		break;
	case ARM64_CALL:
		path_pass_call(path);
		step->flow = PATH_CALLS;
		break;
	case ARM64_BRANCH:
		step->flow = PATH_BRANCHES;
		step->target = pc + (uint64_t)in->immediate;
		break;
	case ARM64_JUMP:
		step->flow = in->base == ARM64_NONE ? PATH_JUMPS : PATH_JUMPS_INDIRECTLY;
		step->follows_epilogue = path_is_in_frame(path->registers[REG_LR], PATH_LOADED);
		if (in->base == ARM64_NONE)
			step->target = pc + (uint64_t)in->immediate;
		else
			path_get_constant(path, in->base, &step->target);
		break;
	case ARM64_RETURN:
		path->registers[REG_LR] = value_of(path, in->base);
		step->flow = PATH_RETURNS;
		break;
	case ARM64_TRAP:
		step->flow = PATH_STOPS;
		break;
	default:
		compute(path, in, pc);
	}
}

bool path_step(struct path *path, struct cursor code, struct path_step *step)
{
	uint32_t word = cursor_u32(&code);
	struct arm64_instruction in = arm64_decode(word);

	if (code.failed)
		return false;
	*step = (struct path_step){ .flow = PATH_GOES_ON, .is_padding = !word || word == NOP };
	execute(path, &in, path->at, step);
	path->at += ARM64_INSTRUCTION_SIZE;
	if (in.writeback)
		path->registers[in.base] = path_plus(path->registers[in.base], in.writeback);
	for (register_mask left = in.clobbered; left; left &= left - 1)
		path->registers[register_mask_first(left)] = PATH_UNKNOWN_VALUE;
	return true;
}

/* The link register can say where to return even if nothing says what the stack pointer was. */
static bool describe_return(const struct path *path, struct path_value cfa, struct cfi_rule *rule)
{
	struct path_value link = path->registers[REG_LR];
	bool is_saved = path_is_in_frame(link, PATH_LOADED);

	if (!is_saved && !path_is_unchanged(path, REG_LR))
		return false;
	cfi_rule_init_entry(rule);
	if (is_saved)
		cfi_rule_set_relative(rule, REG_PC, CFI_AT_REGISTER, link.base, link.offset);
	rule->is_cfa_lower_bound = !path_is_in_frame(cfa, PATH_ORIGINAL);
	if (!rule->is_cfa_lower_bound) {
		rule->cfa.base = cfa.base;
		rule->cfa.offset = cfa.offset;
	} else if (is_saved) {
		rule->cfa.base = link.base;
		rule->cfa.offset = link.offset + WORD_SIZE;
	}
	path_describe_restored(path, rule);
	return true;
}

bool path_rule_at_return(const struct path *path, struct cfi_rule *rule)
{
	return describe_return(path, path->registers[REG_SP], rule);
}

/* Some of the frame may have been made before the record, and before the path's start. */
bool path_rule_at_record(const struct path *path, struct cfi_rule *rule)
{
	return path->registers[REG_FP].kind != PATH_UNKNOWN &&
	       describe_return(path, PATH_UNKNOWN_VALUE, rule);
}

bool cfi_follows_call(struct cursor code)
{
	return cursor_left(&code) == ARM64_INSTRUCTION_SIZE &&
	       arm64_take(&code).operation == ARM64_CALL;
}
