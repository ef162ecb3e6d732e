#include "cfi/program.h"

#include <dwarf.h>

#include "arch/frame.h"
#include "base/macros.h"

#define MAX_REMEMBERED 16

struct column {
	enum cfi_kind kind;
	uint64_t base;
	int64_t offset;
	struct cursor expression;
};

struct row {
	struct column cfa;
	struct column registers[REGISTER_COUNT];
};

struct machine {
	const struct cfi_fde *fde;
	struct cursor code; /* its failure stands for any failure */
	uint64_t location;
	struct row row;
	struct row initial; /* as the CIE leaves it */
	struct row remembered[MAX_REMEMBERED];
	unsigned depth;
	struct column ignored; /* stands in for vector and other registers */
};

static struct column *column_for(struct machine *machine, uint64_t number)
{
	return number < REGISTER_COUNT ? &machine->row.registers[number] : &machine->ignored;
}

static int64_t factored(struct machine *machine, bool is_signed)
{
	return (int64_t)(cursor_leb128(&machine->code, is_signed) *
			 (uint64_t)machine->fde->cie.data_alignment);
}

static struct column at_offset(enum cfi_kind kind, int64_t offset)
{
	return (struct column){ .kind = kind, .offset = offset };
}

static struct cursor read_block(struct machine *machine)
{
	uint64_t size = cursor_uleb(&machine->code);
	const uint8_t *start = machine->code.at;

	return cursor_over(start, cursor_take(&machine->code, size) ? size : 0);
}

static struct column initial_column(const struct machine *machine, uint64_t number)
{
	return number < REGISTER_COUNT ? machine->initial.registers[number] : (struct column){ 0 };
}

/* Runs an instruction whose first operand is a register, and returns that register's new rule. */
static struct column define_register(struct machine *machine, uint8_t op, uint64_t number)
{
	switch (op) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		return at_offset(CFI_AT_OFFSET, factored(machine, op == DW_CFA_offset_extended_sf));
	case DW_CFA_GNU_negative_offset_extended:
		return at_offset(CFI_AT_OFFSET, (int64_t)(0 - (uint64_t)factored(machine, false)));
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		return at_offset(CFI_IS_OFFSET, factored(machine, op == DW_CFA_val_offset_sf));
	case DW_CFA_restore_extended:
		return initial_column(machine, number);
	case DW_CFA_undefined:
		return (struct column){ .kind = CFI_UNDEFINED };
	case DW_CFA_same_value:
		return (struct column){ .kind = CFI_SAME_VALUE };
	case DW_CFA_register:
		return (struct column){ .kind = CFI_IS_REGISTER,
					.base = cursor_uleb(&machine->code) };
	case DW_CFA_expression:
		return (struct column){ .kind = CFI_AT_EXPRESSION,
					.expression = read_block(machine) };
	case DW_CFA_val_expression:
		return (struct column){ .kind = CFI_IS_EXPRESSION,
					.expression = read_block(machine) };
	default:
		cursor_fail(&machine->code);
		return (struct column){ 0 };
	}
}

static void define_cfa(struct machine *machine, uint8_t op)
{
	struct column *cfa = &machine->row.cfa;

	if (op == DW_CFA_def_cfa_expression) {
		/* Hand-written code goes back to the old offset with DW_CFA_def_cfa_register. */
		cfa->kind = CFI_IS_EXPRESSION;
		cfa->expression = read_block(machine);
		return;
	}
	if (op == DW_CFA_def_cfa || op == DW_CFA_def_cfa_sf || op == DW_CFA_def_cfa_register) {
		cfa->kind = CFI_IS_REGISTER;
		cfa->base = cursor_uleb(&machine->code);
	}
	if (op == DW_CFA_def_cfa || op == DW_CFA_def_cfa_offset)
		cfa->offset = (int64_t)cursor_uleb(&machine->code);
	else if (op != DW_CFA_def_cfa_register)
		cfa->offset = factored(machine, true);
}

static void advance(struct machine *machine, uint64_t units)
{
	machine->location += units * machine->fde->cie.code_alignment;
}

static void execute(struct machine *machine, uint8_t op)
{
	const struct cfi_fde *fde = machine->fde;
	struct cursor *code = &machine->code;
	uint64_t operand = op & 0x3f;

	switch (op & 0xc0 ? op & 0xc0 : op) {
	case DW_CFA_nop:
		break;
	case DW_CFA_GNU_args_size:
		cursor_uleb(code);
		break;
	case DW_CFA_advance_loc:
		advance(machine, operand);
		break;
	case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
		advance(machine, cursor_unsigned(code, (size_t)1 << (op - DW_CFA_advance_loc1)));
		break;
	case DW_CFA_set_loc:
		machine->location = cfi_read_pointer(
			code, fde->cie.pointer_encoding,
			fde->program_address + cursor_left(&fde->program) - cursor_left(code));
		break;
	case DW_CFA_offset:
		*column_for(machine, operand) = at_offset(CFI_AT_OFFSET, factored(machine, false));
		break;
	case DW_CFA_restore:
		*column_for(machine, operand) = initial_column(machine, operand);
		break;
	case DW_CFA_remember_state:
		if (machine->depth == MAX_REMEMBERED)
			cursor_fail(code);
		else
			machine->remembered[machine->depth++] = machine->row;
		break;
	case DW_CFA_restore_state:
		if (machine->depth)
			machine->row = machine->remembered[--machine->depth];
		else
			cursor_fail(code);
		break;
	case DW_CFA_def_cfa ... DW_CFA_def_cfa_expression:
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_offset_sf:
		define_cfa(machine, op);
		break;
	default:
		if (arch_is_ignored_cfa_op(op))
			break;
		operand = cursor_uleb(code);
		*column_for(machine, operand) = define_register(machine, op, operand);
	}
}

static bool run(struct machine *machine, struct cursor program, uint64_t pc)
{
	machine->code = program;
	while (cursor_left(&machine->code) && machine->location <= pc)
		execute(machine, cursor_u8(&machine->code));
	return !machine->code.failed;
}

/* `*used` counts the bytes taken in the rule's expressions. */
static bool pack(const struct column *column, struct cfi_rule *rule, size_t *used,
		 struct cfi_location *location)
{
	*location = (struct cfi_location){ .kind = column->kind };
	if (column->kind != CFI_AT_EXPRESSION && column->kind != CFI_IS_EXPRESSION) {
		location->base = (uint8_t)MIN(column->base, UINT8_MAX);
		location->offset = (int32_t)column->offset;
		return location->offset == column->offset;
	}

	size_t size = cursor_left(&column->expression);

	if (size > sizeof(rule->expressions) - *used)
		return false;
	memcpy(rule->expressions + *used, column->expression.at, size);
	location->offset = (int32_t)*used;
	location->size = (uint16_t)size;
	*used += size;
	return true;
}

/* How to find the caller's pc. A link register that no rule mentions still holds it. */
static struct column pc_column(const struct row *row, uint64_t return_column)
{
	struct column column = row->registers[return_column];

	if (return_column != REG_PC &&
	    (column.kind == CFI_UNSPECIFIED || column.kind == CFI_SAME_VALUE))
		return (struct column){ .kind = CFI_IS_REGISTER, .base = return_column };
	return column;
}

static bool pack_row(const struct row *row, const struct cfi_cie *cie, struct cfi_rule *rule)
{
	size_t used = 0;

	*rule = (struct cfi_rule){ .is_signal_frame = cie->is_signal_frame };
	if (cie->return_column >= REGISTER_COUNT || !pack(&row->cfa, rule, &used, &rule->cfa))
		return false;

	const struct column pc = pc_column(row, cie->return_column);

	for (unsigned number = 0; number < REGISTER_COUNT; number++) {
		const struct column *column = number == REG_PC ? &pc : &row->registers[number];

		if (column->kind == CFI_UNSPECIFIED)
			continue;
		if (!pack(column, rule, &used, &rule->registers[number]))
			return false;
		rule->specified |= REGISTER_BIT(number);
	}
	return true;
}

bool cfi_program_run(const struct cfi_fde *fde, uint64_t pc, struct cfi_rule *rule,
		     uint64_t *row_end)
{
	struct machine machine;

	if (pc < fde->start || pc >= fde->end)
		return false;
	/* Field by field: the remembered rows are large, and are written before they are read. */
	machine.fde = fde;
	machine.location = fde->start;
	machine.row = machine.initial = (struct row){ 0 };
	machine.depth = 0;
	if (!run(&machine, fde->cie.program, pc))
		return false;
	machine.initial = machine.row;
	if (!run(&machine, fde->program, pc))
		return false;
	*row_end = machine.location > pc ? MIN(machine.location, fde->end) : fde->end;
	return pack_row(&machine.row, &fde->cie, rule);
}
