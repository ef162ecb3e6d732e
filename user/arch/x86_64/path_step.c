/* What the instructions of x86-64 do to a path. */
#include "arch/infer.h"
#include "arch/path.h"
#include "arch/x86_64/decode.h"

/* `number` is the hardware's. */
static struct path_value *value_of(struct path *path, uint8_t number)
{
	return &path->registers[x86_dwarf_number(number)];
}

static void push(struct path *path, struct path_value content)
{
	path->registers[REG_SP] = path_plus(path->registers[REG_SP], -WORD_SIZE);
	path_store(path, path->registers[REG_SP], content);
}

static struct path_value pop(struct path *path)
{
	struct path_value content = path_load(path, path->registers[REG_SP]);

	path->registers[REG_SP] = path_plus(path->registers[REG_SP], WORD_SIZE);
	return content;
}

static void leave(struct path *path)
{
	path->registers[REG_SP] = path->registers[REG_FP];
	path->registers[REG_FP] = pop(path);
}

/* The register that an instruction overwrites, as far as the stack and frame pointers care. */
static uint8_t destination(const struct x86_instruction *in)
{
	bool is_byte = !(in->opcode & 1);

	if (in->map == X86_MAP_0F && !in->is_vector) {
		bool moves = (in->opcode & 0xf0) == 0x40 || (in->opcode & 0xf6) == 0xb6;

		return moves || in->opcode == 0xaf ? in->reg : X86_NONE;
	}
	if (in->map != X86_MAP_PLAIN)
		return X86_NONE;
	switch (in->opcode) {
	case 0x00 ... 0x37:
		if ((in->opcode & 4) || (is_byte && !in->has_rex))
			return X86_NONE;
		return in->opcode & 2 ? in->reg : in->direct;
	case 0x63:
	case 0x69:
	case 0x6b:
	case 0x87:
	case 0x8b:
	case 0x8d:
	case 0xb8 ... 0xbf:
		return in->reg;
	case 0x81:
	case 0x83:
		return (in->reg & 7) == 7 ? X86_NONE : in->direct;
	case 0xf7:
		return (in->reg & 6) == 2 ? in->direct : X86_NONE;
	case 0xff:
		return (in->reg & 7) < 2 ? in->direct : X86_NONE;
	case 0x89:
	case 0xc1:
	case 0xc7:
	case 0xd1:
	case 0xd3:
		return in->direct;
	default:
		return X86_NONE;
	}
}

static struct path_value operand_address(struct path *path, const struct x86_instruction *in)
{
	if (in->base == X86_NONE)
		return PATH_UNKNOWN_VALUE;
	return path_plus(*value_of(path, in->base), in->displacement);
}

/* What an instruction leaves in its destination. */
static struct path_value result(struct path *path, const struct x86_instruction *in)
{
	if (in->map != X86_MAP_PLAIN || !in->is_wide)
		return PATH_UNKNOWN_VALUE;
	switch (in->opcode) {
	case 0x89:
		return *value_of(path, in->reg);
	case 0x8b:
		if (in->direct != X86_NONE)
			return *value_of(path, in->direct);
		return path_load(path, operand_address(path, in));
	case 0x8d:
		return operand_address(path, in);
	case 0x81:
	case 0x83:
		if ((in->reg & 7) == 0)
			return path_plus(*value_of(path, in->direct), in->immediate);
		if ((in->reg & 7) == 5)
			return path_plus(*value_of(path, in->direct), -in->immediate);
		/* fallthrough */
	default:
		return PATH_UNKNOWN_VALUE;
	}
}

/* HotSpot and PyPy save registers with moves. */
static bool saves_register(const struct path *path, const struct x86_instruction *in)
{
	if (in->map != X86_MAP_PLAIN || in->opcode != 0x89 || !in->is_wide || in->base != X86_RSP)
		return false;

	unsigned number = x86_dwarf_number(in->reg);

	return number == REG_FP ||
	       (REGISTERS_CALLEE_SAVED & REGISTER_BIT(number) && path_is_unchanged(path, number));
}

static enum path_flow compute(struct path *path, const struct x86_instruction *in)
{
	uint8_t written = destination(in);

	if (written != X86_NONE) {
		struct path_value value = result(path, in);
		bool from_sp = in->opcode == 0x89 ? in->reg == X86_RSP
						  : in->direct == X86_RSP || in->base == X86_RSP;

		*value_of(path, written) = value;
		if (written == X86_RBP && from_sp && value.kind == PATH_ORIGINAL)
			return PATH_BUILDS_RECORD;
	} else if (saves_register(path, in)) {
		path_store(path, operand_address(path, in), *value_of(path, in->reg));
	}
	return PATH_GOES_ON;
}

static enum path_flow execute_plain(struct path *path, const struct x86_instruction *in)
{
	struct path_value popped;

	switch (in->opcode) {
	case 0x50 ... 0x57:
		push(path, *value_of(path, in->reg));
		return PATH_GOES_ON;
	case 0x58 ... 0x5f:
		popped = pop(path);
		*value_of(path, in->reg) = popped;
		return PATH_GOES_ON;
	case 0x68:
	case 0x6a:
	case 0x9c:
		push(path, PATH_UNKNOWN_VALUE);
		return PATH_GOES_ON;
	case 0x8f:
	case 0x9d:
		pop(path);
		return PATH_GOES_ON;
	case 0xb8 ... 0xbf:
		if (!in->is_wide)
			return compute(path, in);
		path_set_constant(path, x86_dwarf_number(in->reg), (uint64_t)in->immediate);
		return PATH_GOES_ON;
	case 0xc9:
		leave(path);
		return PATH_GOES_ON;
	case 0xc2:
	case 0xc3:
		return PATH_RETURNS;
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
		return PATH_BRANCHES;
	case 0xe9:
	case 0xeb:
		return PATH_JUMPS;
	case 0x00: /* more likely padding than an addition */
	case 0xc8:
	case 0xca ... 0xcf:
	case 0xf4:
		return PATH_STOPS;
	case 0xff:
		if ((in->reg & 7) == 4)
			return PATH_JUMPS_INDIRECTLY;
		if ((in->reg & 7) == 6)
			push(path, PATH_UNKNOWN_VALUE);
		/* fallthrough */
	default:
		return compute(path, in);
	}
}

static enum path_flow execute(struct path *path, const struct x86_instruction *in)
{
	if (x86_is_call(in)) {
		path_pass_call(path);
		return PATH_CALLS;
	}
	if (in->map == X86_MAP_PLAIN)
		return execute_plain(path, in);
	if (in->map == X86_MAP_0F && !in->is_vector) {
		if (in->opcode == 0x0b) /* ud2 */
			return PATH_STOPS;
		if ((in->opcode & 0xf0) == 0x80)
			return PATH_BRANCHES;
	}
	return compute(path, in);
}

static bool is_padding(const struct x86_instruction *in)
{
	if (in->map == X86_MAP_PLAIN)
		return in->opcode == 0xcc || (in->opcode == 0x90 && !in->has_rex);
	return in->map == X86_MAP_0F && !in->is_vector && in->opcode == 0x1f;
}

bool path_step(struct path *path, struct cursor code, struct path_step *step)
{
	struct x86_instruction in;

	if (!x86_decode(code, &in))
		return false;
	path->at += in.length;
	*step = (struct path_step){ .flow = execute(path, &in),
				    .is_padding = is_padding(&in),
				    .is_through_got = in.is_relative };
	step->follows_epilogue = path->registers[REG_FP].kind == PATH_LOADED;
	if (step->flow == PATH_BRANCHES || step->flow == PATH_JUMPS)
		step->target = path->at + (uint64_t)in.immediate;
	else if (step->flow == PATH_JUMPS_INDIRECTLY && in.direct != X86_NONE)
		path_get_constant(path, x86_dwarf_number(in.direct), &step->target);
	else if (step->flow == PATH_RETURNS)
		step->argument_bytes = (uint16_t)in.immediate;
	return true;
}

bool path_rule_at_return(const struct path *path, struct cfi_rule *rule)
{
	struct path_value sp = path->registers[REG_SP], target = path_load(path, sp);

	if (!path_is_in_frame(sp, PATH_ORIGINAL) || target.kind != PATH_LOADED ||
	    target.base != sp.base || target.offset != sp.offset)
		return false;
	cfi_rule_init(rule, sp.base, sp.offset + WORD_SIZE);
	path_describe_restored(path, rule);
	return true;
}

bool path_rule_at_record(const struct path *path, struct cfi_rule *rule)
{
	struct path left = *path;

	leave(&left);
	return (left.registers[REG_FP].kind == PATH_LOADED || path_is_unchanged(&left, REG_FP)) &&
	       path_rule_at_return(&left, rule);
}

/* Linkers describe their stubs, and C libraries what a signal handler returns to. */
bool cfi_find_fixed_rule(struct cfi_code *code __attribute__((unused)),
			 uint64_t pc __attribute__((unused)),
			 struct cfi_rule *rule __attribute__((unused)))
{
	return false;
}

bool cfi_follows_call(struct cursor code)
{
	struct x86_instruction instruction;

	for (; cursor_left(&code); code.at++)
		if (x86_decode(code, &instruction) && instruction.length == cursor_left(&code) &&
		    x86_is_call(&instruction))
			return true;
	return false;
}
