/*
 * Compares our rule with libdw's at the first and last byte of every row in a file's .eh_frame.
 * Prints each disagreement, then "ROWS rows, N differ".
 */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "cfi/expression.h"
#include "target/module.h"

/* Rules are compared by what they do to made-up registers and memory. */
static bool scramble(struct cfi_memory *memory, uint64_t address, uint64_t *value)
{
	*value = address * 0x9e3779b97f4a7c15 >> 16;
	return true;
}

/* libdw hands out decoded operations. Encodes them again, in forms that hold any operand. */
static uint64_t evaluate(const Dwarf_Op *ops, size_t count, const struct registers *registers,
			 uint64_t cfa)
{
	uint8_t code[1024], *at = code;
	uint64_t result;

	for (const Dwarf_Op *op = ops; op < ops + count; op++) {
		bool is_breg = op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31;
		uint64_t value = op->number;

		if (is_breg)
			value += registers->value[op->atom - DW_OP_breg0];
		else if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
			value = registers->value[op->number] + op->number2;
		else if (op->atom == DW_OP_call_frame_cfa)
			value = cfa;
		else if (op->atom != DW_OP_plus_uconst &&
			 (op->atom < DW_OP_const1u || op->atom > DW_OP_consts)) {
			*at++ = op->atom == DW_OP_stack_value ? DW_OP_nop : op->atom;
			continue;
		}
		*at++ = DW_OP_const8u;
		at = mempcpy(at, &value, sizeof(value));
		*at++ = op->atom == DW_OP_plus_uconst ? DW_OP_plus : DW_OP_nop;
	}
	if (!cfi_evaluate(cursor_over(code, (size_t)(at - code)), registers,
			  &(struct cfi_memory){ scramble }, NULL, &result))
		return 0;
	return result;
}

static bool register_agrees(Dwarf_Frame *frame, int number, const struct cfi_rule *rule,
			    const struct registers *callee, const struct registers *caller,
			    uint64_t cfa)
{
	enum cfi_kind kind = rule->registers[number].kind;
	int column = number == REG_PC ? ARCH_RETURN_COLUMN : number;
	Dwarf_Op storage[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, column, storage, &ops, &count))
		return false;
	/* A link register that has not been saved still holds the return address. */
	if (!count && !ops && column != number)
		return caller->value[number] == callee->value[column];
	/* For a register with no rule, libdw supplies its own idea of the ABI's. */
	if (!count)
		return kind == CFI_UNSPECIFIED || kind == (ops ? CFI_UNDEFINED : CFI_SAME_VALUE);

	uint64_t value = evaluate(ops, count, callee, cfa);

	if (ops[count - 1].atom != DW_OP_stack_value && ops[0].atom != DW_OP_regx)
		scramble(NULL, value, &value);
	return (kind != CFI_UNSPECIFIED || number == REG_SP) && caller->value[number] == value;
}

static bool agrees(struct module *module, Dwarf_CFI *theirs, uint64_t pc)
{
	struct registers callee = { .known = REGISTERS_ALL }, caller = { .known = 0 };
	Dwarf_Frame *frame;
	struct cfi_rule rule;
	bool is_signal;
	Dwarf_Op *ops;
	size_t count;

	if (!cfi_table_find(&module->eh_frame, pc, &rule) ||
	    dwarf_cfi_addrframe(theirs, pc, &frame))
		return false;
	for (int number = 0; number < REGISTER_COUNT; number++)
		callee.value[number] = number == REG_PC ? pc : (uint64_t)(number + 1) << 32;
	cfi_rule_apply(&rule, &callee, &(struct cfi_memory){ scramble }, &caller);

	bool same = !dwarf_frame_cfa(frame, &ops, &count) &&
		    dwarf_frame_info(frame, NULL, NULL, &is_signal) == ARCH_RETURN_COLUMN &&
		    is_signal == rule.is_signal_frame;
	uint64_t cfa = same ? evaluate(ops, count, &callee, 0) : 0;

	for (int number = 0; number < REGISTER_COUNT && same; number++)
		same = register_agrees(frame, number, &rule, &callee, &caller, cfa);
	free(frame);
	return same;
}

int main(int argc, char **argv)
{
	struct module_cache cache = { 0 };
	struct module *module = module_open(&cache, open(argv[argc - 1], O_RDONLY), "");
	Dwarf_CFI *theirs =
		module ? dwarf_getcfi_elf(elf_file_begin(module->file, ELF_DEBUG)) : NULL;
	uint64_t offset = 0, functions = 0, rows = 0, differing = 0, end;
	struct cfi_fde fde = { 0 };
	struct cfi_rule rule;

	if (!theirs)
		errx(1, "no call frame information");
	for (enum cfi_entry entry;
	     (entry = cfi_entry_read(&module->eh_frame.frames, &offset, &fde)) != CFI_ENTRY_END;) {
		functions += entry == CFI_ENTRY_FDE;
		for (uint64_t pc = fde.start; entry == CFI_ENTRY_FDE && pc < fde.end; pc = end) {
			end = fde.end;
			rows++;
			if (cfi_program_run(&fde, pc, &rule, &end) && agrees(module, theirs, pc) &&
			    agrees(module, theirs, end - 1))
				continue;
			printf("differs at %#" PRIx64 "\n", pc);
			differing++;
		}
	}
	if (functions != module->eh_frame.index.count)
		errx(1, "read %" PRIu64 " FDEs, but the linker's index has %zu", functions,
		     module->eh_frame.index.count);
	printf("%" PRIu64 " rows, %" PRIu64 " differ\n", rows, differing);
	return differing != 0;
}
