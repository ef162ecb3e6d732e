#include "arch/x86_64/path.h"

#include <stdlib.h>

#include "base/macros.h"

#define MAX_FRAME ((int64_t)(16 * MIB))
#define UNKNOWN_VALUE ((struct x86_value){ .kind = X86_UNKNOWN })

static const uint8_t dwarf_number[X86_REGISTERS] = { REG_AX, REG_CX, REG_DX, REG_BX, REG_SP, REG_FP,
						     REG_SI, REG_DI, REG_8,  REG_9,  REG_10, REG_11,
						     REG_12, REG_13, REG_14, REG_15 };

static bool is_callee_saved(size_t number)
{
	return REGISTERS_CALLEE_SAVED & REGISTER_BIT(dwarf_number[number]);
}

static struct x86_value original(size_t number)
{
	return (struct x86_value){ .kind = X86_ORIGINAL, .base = (uint8_t)number };
}

static struct x86_value plus(struct x86_value value, int64_t amount)
{
	if ((value.kind != X86_ORIGINAL && value.kind != X86_CONSTANT) ||
	    llabs(value.offset + amount) > MAX_FRAME)
		return UNKNOWN_VALUE;
	value.offset += (int32_t)amount;
	return value;
}

static bool same(struct x86_value a, struct x86_value b)
{
	return a.kind != X86_UNKNOWN && a.kind == b.kind && a.base == b.base &&
	       a.offset == b.offset;
}

static struct x86_value load(const struct x86_path *path, struct x86_value address)
{
	for (unsigned i = path->store_count; i-- > 0;)
		if (same(path->stores[i].slot, address))
			return path->stores[i].content;
	/* Below the starting stack pointer lies nothing that we know of. */
	if (address.kind != X86_ORIGINAL || (address.base == X86_RSP && address.offset < 0))
		return UNKNOWN_VALUE;
	address.kind = X86_LOADED;
	return address;
}

static void store(struct x86_path *path, struct x86_value address, struct x86_value content)
{
	unsigned i = 0;

	while (i < path->store_count && !same(path->stores[i].slot, address))
		i++;
	if (i == X86_PATH_STORES || address.kind == X86_UNKNOWN || address.kind == X86_CONSTANT)
		return;
	path->stores[i].slot = address;
	path->stores[i].content = content.kind == X86_CONSTANT ? UNKNOWN_VALUE : content;
	path->store_count += i == path->store_count;
}

static void push(struct x86_path *path, struct x86_value content)
{
	path->registers[X86_RSP] = plus(path->registers[X86_RSP], -WORD_SIZE);
	store(path, path->registers[X86_RSP], content);
}

static struct x86_value pop(struct x86_path *path)
{
	struct x86_value content = load(path, path->registers[X86_RSP]);

	path->registers[X86_RSP] = plus(path->registers[X86_RSP], WORD_SIZE);
	return content;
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

static struct x86_value operand_address(const struct x86_path *path,
					const struct x86_instruction *in)
{
	if (in->base == X86_NONE)
		return UNKNOWN_VALUE;
	return plus(path->registers[in->base], in->displacement);
}

/* What an instruction leaves in its destination. */
static struct x86_value result(const struct x86_path *path, const struct x86_instruction *in)
{
	if (in->map != X86_MAP_PLAIN || !in->is_wide)
		return UNKNOWN_VALUE;
	switch (in->opcode) {
	case 0x89:
		return path->registers[in->reg];
	case 0x8b:
		if (in->direct != X86_NONE)
			return path->registers[in->direct];
		return load(path, operand_address(path, in));
	case 0x8d:
		return operand_address(path, in);
	case 0x81:
	case 0x83:
		if ((in->reg & 7) == 0)
			return plus(path->registers[in->direct], in->immediate);
		if ((in->reg & 7) == 5)
			return plus(path->registers[in->direct], -in->immediate);
		/* fallthrough */
	default:
		return UNKNOWN_VALUE;
	}
}

static void load_constant(struct x86_path *path, const struct x86_instruction *in)
{
	for (size_t i = 0; i < X86_REGISTERS; i++)
		if (path->registers[i].kind == X86_CONSTANT)
			path->registers[i] = UNKNOWN_VALUE;
	path->registers[in->reg] = (struct x86_value){ .kind = X86_CONSTANT };
	path->constant = (uint64_t)in->immediate;
}

static enum x86_flow compute(struct x86_path *path, const struct x86_instruction *in)
{
	uint8_t written = destination(in);

	if (written != X86_NONE) {
		struct x86_value value = result(path, in);
		bool from_sp = in->opcode == 0x89 ? in->reg == X86_RSP
						  : in->direct == X86_RSP || in->base == X86_RSP;

		path->registers[written] = value;
		if (written == X86_RBP && from_sp && value.kind == X86_ORIGINAL)
			return X86_COPIES_SP;
	} else if (in->map == X86_MAP_PLAIN && in->opcode == 0x89 && in->is_wide &&
		   in->base == X86_RSP &&
		   (in->reg == X86_RBP ||
		    (is_callee_saved(in->reg) && x86_is_unchanged(path, in->reg)))) {
		/* HotSpot and PyPy save registers with moves. */
		store(path, operand_address(path, in), path->registers[in->reg]);
	}
	return X86_GOES_ON;
}

static void pass_call(struct x86_path *path)
{
	path->passed_call = true;
	for (size_t i = 0; i < X86_REGISTERS; i++)
		if (i != X86_RSP && !is_callee_saved(i))
			path->registers[i].kind = X86_UNKNOWN;
}

void x86_path_leave(struct x86_path *path)
{
	path->registers[X86_RSP] = path->registers[X86_RBP];
	path->registers[X86_RBP] = pop(path);
}

static enum x86_flow execute_plain(struct x86_path *path, const struct x86_instruction *in)
{
	struct x86_value popped;

	switch (in->opcode) {
	case 0x50 ... 0x57:
		push(path, path->registers[in->reg]);
		return X86_GOES_ON;
	case 0x58 ... 0x5f:
		popped = pop(path);
		path->registers[in->reg] = popped;
		return X86_GOES_ON;
	case 0x68:
	case 0x6a:
	case 0x9c:
		push(path, UNKNOWN_VALUE);
		return X86_GOES_ON;
	case 0x8f:
	case 0x9d:
		pop(path);
		return X86_GOES_ON;
	case 0xb8 ... 0xbf:
		if (!in->is_wide)
			return compute(path, in);
		load_constant(path, in);
		return X86_GOES_ON;
	case 0xc9:
		x86_path_leave(path);
		return X86_GOES_ON;
	case 0xc2:
	case 0xc3:
		return X86_RETURNS;
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
		return X86_BRANCHES;
	case 0xe9:
	case 0xeb:
		return X86_JUMPS;
	case 0x00: /* more likely padding than an addition */
	case 0xc8:
	case 0xca ... 0xcf:
	case 0xf4:
		return X86_STOPS;
	case 0xff:
		if ((in->reg & 7) == 4)
			return X86_JUMPS_INDIRECTLY;
		if ((in->reg & 7) == 6)
			push(path, UNKNOWN_VALUE);
		/* fallthrough */
	default:
		return compute(path, in);
	}
}

static enum x86_flow execute(struct x86_path *path, const struct x86_instruction *in)
{
	path->may_have_left = x86_is_call(in);
	if (path->may_have_left) {
		pass_call(path);
		return X86_CALLS;
	}
	if (in->map == X86_MAP_PLAIN)
		return execute_plain(path, in);
	if (in->map == X86_MAP_0F && !in->is_vector) {
		if (in->opcode == 0x0b) /* ud2 */
			return X86_STOPS;
		if ((in->opcode & 0xf0) == 0x80)
			return X86_BRANCHES;
	}
	return compute(path, in);
}

void x86_path_init(struct x86_path *path, uint64_t pc)
{
	*path = (struct x86_path){ .at = pc };
	for (size_t i = 0; i < X86_REGISTERS; i++)
		path->registers[i] = original(i);
}

static bool decode_in_window(const struct x86_window *window, uint64_t address,
			     struct x86_instruction *instruction)
{
	struct cursor code = cursor_over(window->bytes, window->size);

	return cursor_take(&code, address - window->address) && x86_decode(code, instruction);
}

bool x86_path_fetch(const struct x86_path *path, struct x86_window *window,
		    struct x86_instruction *instruction)
{
	if (decode_in_window(window, path->at, instruction))
		return true;
	/* A short read ends with its function, and a call that does so does not return. */
	if (!window->reads_left || (path->may_have_left && window->size < X86_WINDOW_SIZE &&
				    path->at == window->address + window->size))
		return false;
	window->reads_left--;
	window->address = path->at;
	window->size = window->code->read(window->code, path->at, window->bytes, X86_WINDOW_SIZE);
	return decode_in_window(window, path->at, instruction);
}

enum x86_flow x86_path_step(struct x86_path *path, struct x86_window *window,
			    struct x86_instruction *instruction)
{
	if (!x86_path_fetch(path, window, instruction))
		return X86_STOPS;
	path->at += instruction->length;
	return execute(path, instruction);
}

bool x86_path_rule_at_start(const struct x86_path *path, struct cfi_rule *rule)
{
	struct x86_value sp = path->registers[X86_RSP];
	struct x86_value target = load(path, sp), cfa = plus(sp, WORD_SIZE);

	if (target.kind != X86_LOADED || cfa.kind != X86_ORIGINAL ||
	    (cfa.base != X86_RSP && cfa.base != X86_RBP) || target.base != cfa.base ||
	    target.offset != sp.offset)
		return false;
	cfi_rule_init(rule, dwarf_number[cfa.base], cfa.offset);

	for (uint8_t i = 0; i < X86_REGISTERS; i++) {
		struct x86_value value = path->registers[i];

		if (!is_callee_saved(i))
			continue;
		if (value.kind == X86_LOADED) {
			cfi_rule_set(rule, dwarf_number[i], CFI_AT_REGISTER, value.offset);
			rule->registers[dwarf_number[i]].base = dwarf_number[value.base];
		} else if (!x86_is_unchanged(path, i)) {
			cfi_rule_set(rule, dwarf_number[i], CFI_UNDEFINED, 0);
		}
	}
	return true;
}

bool x86_path_rule_at_end(const struct x86_path *path, struct cfi_rule *rule)
{
	/* A function that keeps a frame pointer may push any amount. */
	bool has_record = same(path->registers[X86_RBP], plus(original(X86_RSP), -WORD_SIZE));
	uint8_t base = has_record ? X86_RBP : X86_RSP;

	if (!x86_is_relative_to(path->registers[base], X86_RSP) || path->registers[base].offset > 0)
		return false;
	cfi_rule_init(rule, dwarf_number[base], WORD_SIZE - path->registers[base].offset);

	/* Even what looks unchanged may have been changed by a round of a loop. */
	for (uint8_t i = 0; i < X86_REGISTERS; i++) {
		unsigned at = 0;

		if (!is_callee_saved(i))
			continue;
		while (at < path->store_count && !same(path->stores[at].content, original(i)))
			at++;
		if (at < path->store_count && x86_is_relative_to(path->stores[at].slot, X86_RSP))
			cfi_rule_set(rule, dwarf_number[i], CFI_AT_OFFSET,
				     path->stores[at].slot.offset - WORD_SIZE);
		else if (!x86_is_unchanged(path, i))
			cfi_rule_set(rule, dwarf_number[i], CFI_UNDEFINED, 0);
	}
	return true;
}
