#include "arch/infer.h"

#include <stdlib.h>

#include "arch/x86_64/decode.h"
#include "base/macros.h"

#define MAX_STEPS 512
#define MAX_PATHS 16
#define MAX_TARGETS 64
#define MAX_PUSHES 8
#define PROLOGUE_STEPS 12
#define WINDOW_SIZE 1024
#define MAX_READS 6
#define MAX_FRAME ((int64_t)(16 * MIB))

static const uint8_t dwarf_number[] = { REG_AX, REG_CX, REG_DX, REG_BX, REG_SP, REG_FP,
					REG_SI, REG_DI, REG_8,	REG_9,	REG_10, REG_11,
					REG_12, REG_13, REG_14, REG_15 };

/* What a register or a stack slot holds, in terms of the state at the starting pc. */
struct value {
	enum {
		UNKNOWN,
		ORIGINAL,
		LOADED
	} kind;
	uint8_t base;	/* ORIGINAL: this register's value, plus the offset */
	int32_t offset; /* LOADED: the word that was at that address */
};

#define UNKNOWN_VALUE ((struct value){ .kind = UNKNOWN })

/* One way through the code. */
struct path {
	uint64_t at;
	struct value registers[ARRAY_SIZE(dwarf_number)];
	struct {
		struct value slot;
		struct value content;
	} pushes[MAX_PUSHES];
	unsigned push_count;
	bool passed_call;
	bool just_called;
};

struct search {
	struct cfi_code *code;
	uint8_t window[WINDOW_SIZE];
	uint64_t window_address;
	size_t window_size;
	unsigned reads;
	struct path waiting[MAX_PATHS];
	unsigned waiting_count;
	uint64_t targets[MAX_TARGETS]; /* of the jumps taken, so that no loop runs twice */
	unsigned target_count;
	enum cfi_inference best;
	struct cfi_rule *rule;
};

static struct value original(size_t number)
{
	return (struct value){ .kind = ORIGINAL, .base = (uint8_t)number };
}

static struct value plus(struct value value, int64_t amount)
{
	if (value.kind != ORIGINAL || llabs(value.offset + amount) > MAX_FRAME)
		return UNKNOWN_VALUE;
	value.offset += (int32_t)amount;
	return value;
}

static bool same(struct value a, struct value b)
{
	return a.kind != UNKNOWN && a.kind == b.kind && a.base == b.base && a.offset == b.offset;
}

static struct value load(const struct path *path, struct value address)
{
	for (unsigned i = MIN(path->push_count, MAX_PUSHES); i-- > 0;)
		if (same(path->pushes[i].slot, address))
			return path->pushes[i].content;
	/* Below the starting stack pointer lies nothing that we know of. */
	if (address.kind != ORIGINAL || (address.base == X86_RSP && address.offset < 0))
		return UNKNOWN_VALUE;
	address.kind = LOADED;
	return address;
}

static void store(struct path *path, struct value address, struct value content)
{
	if (path->push_count < MAX_PUSHES) {
		path->pushes[path->push_count].slot = address;
		path->pushes[path->push_count++].content = content;
	}
}

static void push(struct path *path, struct value content)
{
	path->registers[X86_RSP] = plus(path->registers[X86_RSP], -WORD_SIZE);
	store(path, path->registers[X86_RSP], content);
}

static struct value pop(struct path *path)
{
	struct value content = load(path, path->registers[X86_RSP]);

	path->registers[X86_RSP] = plus(path->registers[X86_RSP], WORD_SIZE);
	return content;
}

/* Records the rule for a path that leaves with the return address at `sp`. */
static void conclude(struct search *search, const struct path *path, struct value sp,
		     enum cfi_inference trust)
{
	struct value target = load(path, sp), cfa = plus(sp, WORD_SIZE);

	if (path->passed_call)
		trust = MIN(trust, CFI_INFERRED_PAST_CALL);
	if (trust <= search->best || target.kind != LOADED || cfa.kind != ORIGINAL ||
	    (cfa.base != X86_RSP && cfa.base != X86_RBP) || target.base != cfa.base ||
	    target.offset != sp.offset)
		return;
	search->best = trust;
	cfi_rule_init(search->rule, dwarf_number[cfa.base], cfa.offset);

	for (size_t i = 0; i < ARRAY_SIZE(dwarf_number); i++) {
		struct value value = path->registers[i];

		if (!(REGISTERS_CALLEE_SAVED & REGISTER_BIT(dwarf_number[i])))
			continue;
		if (value.kind == LOADED) {
			cfi_rule_set(search->rule, dwarf_number[i], CFI_AT_REGISTER, value.offset);
			search->rule->registers[dwarf_number[i]].base = dwarf_number[value.base];
		} else if (!same(value, original(i))) {
			cfi_rule_set(search->rule, dwarf_number[i], CFI_UNDEFINED, 0);
		}
	}
}

static bool is_new_target(struct search *search, uint64_t target)
{
	for (unsigned i = 0; i < search->target_count; i++)
		if (search->targets[i] == target)
			return false;
	if (search->target_count == MAX_TARGETS)
		return false;
	search->targets[search->target_count++] = target;
	return true;
}

static void branch(struct search *search, const struct path *path, int64_t distance)
{
	uint64_t target = path->at + (uint64_t)distance;

	if (search->waiting_count < MAX_PATHS && is_new_target(search, target)) {
		search->waiting[search->waiting_count] = *path;
		search->waiting[search->waiting_count++].at = target;
	}
}

/* A jump that has just taken down the frame is surely a tail call. */
static void leave_by_jump(struct search *search, const struct path *path)
{
	bool popped_frame = path->registers[X86_RBP].kind == LOADED;

	conclude(search, path, path->registers[X86_RSP],
		 popped_frame ? CFI_INFERRED_EXACTLY : CFI_INFERRED_FROM_JUMP);
}

/*
 * `mov rbp, rsp` builds a frame record, and so shows where the return address is. Code that only
 * borrows rbp looks the same, so the answer waits for a return to confirm or replace it.
 */
static void build_frame(struct search *search, const struct path *path, struct value record)
{
	struct path entered = *path;

	entered.registers[X86_RBP] = load(path, record);
	if (entered.registers[X86_RBP].kind == LOADED ||
	    same(entered.registers[X86_RBP], original(X86_RBP)))
		conclude(search, &entered, plus(record, WORD_SIZE), CFI_INFERRED_PAST_CALL);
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

static struct value operand_address(const struct path *path, const struct x86_instruction *in)
{
	if (in->base == X86_NONE)
		return UNKNOWN_VALUE;
	return plus(path->registers[in->base], in->displacement);
}

/* What an instruction leaves in its destination. */
static struct value result(const struct path *path, const struct x86_instruction *in)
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

static void compute(struct search *search, struct path *path, const struct x86_instruction *in)
{
	uint8_t written = destination(in);

	if (written != X86_NONE) {
		struct value value = result(path, in);
		bool from_sp = in->opcode == 0x89 ? in->reg == X86_RSP
						  : in->direct == X86_RSP || in->base == X86_RSP;

		if (written == X86_RBP && from_sp && value.kind == ORIGINAL)
			build_frame(search, path, value);
		path->registers[written] = value;
	} else if (in->map == X86_MAP_PLAIN && in->opcode == 0x89 && in->is_wide &&
		   in->base == X86_RSP && in->reg == X86_RBP) {
		/* HotSpot saves rbp with a move. */
		store(path, operand_address(path, in), path->registers[X86_RBP]);
	}
}

static bool is_call(const struct x86_instruction *in)
{
	return in->map == X86_MAP_PLAIN &&
	       (in->opcode == 0xe8 || (in->opcode == 0xff && (in->reg & 7) == 2));
}

static void pass_call(struct path *path)
{
	path->passed_call = true;
	for (size_t i = 0; i < ARRAY_SIZE(dwarf_number); i++)
		if (i != X86_RSP && !(REGISTERS_CALLEE_SAVED & REGISTER_BIT(dwarf_number[i])))
			path->registers[i].kind = UNKNOWN;
}

/* Returns whether the path goes on to the next instruction. */
static bool execute_plain(struct search *search, struct path *path,
			  const struct x86_instruction *in)
{
	struct value popped;

	switch (in->opcode) {
	case 0x50 ... 0x57:
		push(path, path->registers[in->reg]);
		return true;
	case 0x58 ... 0x5f:
		popped = pop(path);
		path->registers[in->reg] = popped;
		return true;
	case 0x68:
	case 0x6a:
	case 0x9c:
		push(path, UNKNOWN_VALUE);
		return true;
	case 0x8f:
	case 0x9d:
		pop(path);
		return true;
	case 0xc9:
		path->registers[X86_RSP] = path->registers[X86_RBP];
		path->registers[X86_RBP] = pop(path);
		return true;
	case 0xc2:
	case 0xc3:
		conclude(search, path, path->registers[X86_RSP], CFI_INFERRED_EXACTLY);
		return false;
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
		branch(search, path, in->immediate);
		return true;
	case 0xe9:
	case 0xeb:
		/* The target may be out of sight, as it is for a jump to a library. */
		if (path->registers[X86_RBP].kind == LOADED)
			leave_by_jump(search, path);
		branch(search, path, in->immediate);
		return false;
	case 0x00: /* more likely padding than an addition */
	case 0xc8:
	case 0xca ... 0xcf:
	case 0xf4:
		return false;
	case 0xff:
		if ((in->reg & 7) == 4) {
			leave_by_jump(search, path);
			return false;
		}
		if ((in->reg & 7) == 6)
			push(path, UNKNOWN_VALUE);
		/* fallthrough */
	default:
		compute(search, path, in);
		return true;
	}
}

static bool execute(struct search *search, struct path *path, const struct x86_instruction *in)
{
	path->just_called = is_call(in);
	if (path->just_called) {
		pass_call(path);
		return search->best < CFI_INFERRED_PAST_CALL;
	}
	if (in->map == X86_MAP_PLAIN)
		return execute_plain(search, path, in);
	if (in->map == X86_MAP_0F && !in->is_vector) {
		if (in->opcode == 0x0b) /* ud2 */
			return false;
		if ((in->opcode & 0xf0) == 0x80)
			branch(search, path, in->immediate);
	}
	compute(search, path, in);
	return true;
}

static bool decode_in_window(const struct search *search, uint64_t address,
			     struct x86_instruction *instruction)
{
	struct cursor code = cursor_over(search->window, search->window_size);

	return cursor_take(&code, address - search->window_address) &&
	       x86_decode(code, instruction);
}

static bool fetch(struct search *search, const struct path *path,
		  struct x86_instruction *instruction)
{
	if (decode_in_window(search, path->at, instruction))
		return true;
	/* A call that ends its function does not return. */
	if (search->reads == MAX_READS || (path->just_called && search->window_size < WINDOW_SIZE))
		return false;
	search->reads++;
	search->window_address = path->at;
	search->window_size =
		search->code->read(search->code, path->at, search->window, WINDOW_SIZE);
	return decode_in_window(search, path->at, instruction);
}

static bool step(struct search *search, struct path *path)
{
	struct x86_instruction instruction;

	if (!fetch(search, path, &instruction))
		return false;
	path->at += instruction.length;
	return execute(search, path, &instruction);
}

static void start(struct search *search, struct path *path, struct cfi_code *code, uint64_t pc,
		  struct cfi_rule *rule)
{
	search->code = code;
	search->window_address = search->window_size = search->reads = 0;
	search->rule = rule;
	search->best = CFI_INFERRED_NOTHING;
	search->waiting_count = search->target_count = 0;
	*path = (struct path){ .at = pc };
	for (size_t i = 0; i < ARRAY_SIZE(path->registers); i++)
		path->registers[i] = original(i);
}

enum cfi_inference cfi_infer(struct cfi_code *code, uint64_t pc, struct cfi_rule *rule)
{
	struct search search;
	struct path path;

	start(&search, &path, code, pc, rule);
	for (unsigned steps = 0; steps < MAX_STEPS && search.best != CFI_INFERRED_EXACTLY;
	     steps++) {
		if (step(&search, &path))
			continue;
		if (!search.waiting_count)
			break;
		path = search.waiting[--search.waiting_count];
	}
	return search.best;
}

bool cfi_opens_frame(struct cfi_code *code, uint64_t entry)
{
	struct search search;
	struct cfi_rule rule;
	struct path path;

	start(&search, &path, code, entry, &rule);
	for (unsigned steps = 0; steps < PROLOGUE_STEPS && step(&search, &path); steps++)
		if (path.passed_call || !same(path.registers[X86_RSP], original(X86_RSP)))
			return true;
	return !search.window_size;
}

bool cfi_follows_call(struct cursor code)
{
	struct x86_instruction instruction;

	for (; cursor_left(&code); code.at++)
		if (x86_decode(code, &instruction) && instruction.length == cursor_left(&code) &&
		    is_call(&instruction))
			return true;
	return false;
}
