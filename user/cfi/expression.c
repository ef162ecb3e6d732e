#include "cfi/expression.h"

#include <dwarf.h>

#define STACK_DEPTH 64
#define MAX_STEPS 1000

struct machine {
	struct cursor code; /* its failure stands for any failure */
	const uint8_t *start;
	const struct registers *registers;
	struct cfi_memory *memory;
	uint64_t stack[STACK_DEPTH];
	unsigned depth;
};

static uint64_t fail(struct machine *machine)
{
	cursor_fail(&machine->code);
	return 0;
}

static void push(struct machine *machine, uint64_t value)
{
	if (machine->depth < STACK_DEPTH)
		machine->stack[machine->depth++] = value;
	else
		fail(machine);
}

static uint64_t pop(struct machine *machine)
{
	return machine->depth ? machine->stack[--machine->depth] : fail(machine);
}

static uint64_t pick(struct machine *machine, unsigned index)
{
	return index < machine->depth ? machine->stack[machine->depth - 1 - index] : fail(machine);
}

/* Moves the top of the stack down by `places`. */
static void move_down(struct machine *machine, unsigned places)
{
	uint64_t top = pick(machine, 0);

	if (places >= machine->depth) {
		fail(machine);
		return;
	}

	uint64_t *slot = &machine->stack[machine->depth - 1 - places];

	memmove(slot + 1, slot, places * sizeof(*slot));
	*slot = top;
}

static uint64_t register_plus_offset(struct machine *machine, uint64_t number)
{
	uint64_t value;

	if (!registers_get(machine->registers, number, &value))
		return fail(machine);
	return value + (uint64_t)cursor_sleb(&machine->code);
}

static uint64_t dereference(struct machine *machine, unsigned size)
{
	uint64_t value;

	if (!size || size > WORD_SIZE || !cfi_memory_read(machine->memory, pop(machine), &value))
		return fail(machine);
	return value & UINT64_MAX >> (64 - 8 * size);
}

static void jump(struct machine *machine, bool taken)
{
	struct cursor *code = &machine->code;
	int64_t distance = cursor_signed(code, 2);

	if (!taken || code->failed)
		return;
	if (distance < machine->start - code->at || distance > code->end - code->at)
		fail(machine);
	else
		code->at += distance;
}

static uint64_t binary(struct machine *machine, uint8_t op)
{
	uint64_t b = pop(machine), a = pop(machine);
	int64_t signed_a = (int64_t)a, signed_b = (int64_t)b;

	switch (op) {
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_div:
		if (signed_b == -1)
			return -a;
		return b ? (uint64_t)(signed_a / signed_b) : fail(machine);
	case DW_OP_mod:
		return b ? a % b : fail(machine);
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return (uint64_t)(signed_a >> (b < 64 ? b : 63));
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_lt:
		return signed_a < signed_b;
	case DW_OP_le:
		return signed_a <= signed_b;
	case DW_OP_gt:
		return signed_a > signed_b;
	case DW_OP_ge:
		return signed_a >= signed_b;
	default:
		return fail(machine);
	}
}

/* Runs an operation that leaves one new value on the stack, and returns that value. */
static uint64_t compute(struct machine *machine, uint8_t op)
{
	struct cursor *code = &machine->code;
	uint64_t value;

	switch (op) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return op - DW_OP_lit0;
	case DW_OP_addr:
		return cursor_u64(code);
	case DW_OP_const1u ... DW_OP_const8s: {
		size_t size = (size_t)1 << (op - DW_OP_const1u) / 2;

		return op & 1 ? (uint64_t)cursor_signed(code, size) : cursor_unsigned(code, size);
	}
	case DW_OP_constu:
		return cursor_uleb(code);
	case DW_OP_consts:
		return (uint64_t)cursor_sleb(code);
	case DW_OP_breg0 ... DW_OP_breg31:
		return register_plus_offset(machine, op - DW_OP_breg0);
	case DW_OP_bregx:
		return register_plus_offset(machine, cursor_uleb(code));
	case DW_OP_dup:
		return pick(machine, 0);
	case DW_OP_over:
		return pick(machine, 1);
	case DW_OP_pick:
		return pick(machine, cursor_u8(code));
	case DW_OP_deref:
		return dereference(machine, WORD_SIZE);
	case DW_OP_deref_size:
		return dereference(machine, cursor_u8(code));
	case DW_OP_abs:
		value = pop(machine);
		return (int64_t)value < 0 ? -value : value;
	case DW_OP_neg:
		return -pop(machine);
	case DW_OP_not:
		return ~pop(machine);
	case DW_OP_plus_uconst:
		value = pop(machine);
		return value + cursor_uleb(code);
	default:
		return binary(machine, op);
	}
}

static void execute(struct machine *machine, uint8_t op)
{
	switch (op) {
	case DW_OP_nop:
		break;
	case DW_OP_drop:
		pop(machine);
		break;
	case DW_OP_swap:
		move_down(machine, 1);
		break;
	case DW_OP_rot:
		move_down(machine, 2);
		break;
	case DW_OP_skip:
		jump(machine, true);
		break;
	case DW_OP_bra:
		jump(machine, pop(machine) != 0);
		break;
	default:
		push(machine, compute(machine, op));
	}
}

bool cfi_evaluate(struct cursor code, const struct registers *registers, struct cfi_memory *memory,
		  const uint64_t *initial, uint64_t *result)
{
	struct machine machine = {
		.code = code,
		.start = code.at,
		.registers = registers,
		.memory = memory,
	};

	if (initial)
		push(&machine, *initial);
	for (unsigned steps = 0; cursor_left(&machine.code); steps++) {
		if (steps == MAX_STEPS)
			return false;
		execute(&machine, cursor_u8(&machine.code));
	}
	*result = pop(&machine);
	return !machine.code.failed;
}
