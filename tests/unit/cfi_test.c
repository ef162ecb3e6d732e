/* What real binaries seldom hold. tests/e2e/test_cfi.py compares the rest with libdw. */
#include <dwarf.h>

#include "cfi/expression.h"
#include "cfi/jitdump_eh_frame.h"
#include "cfi/program.h"
#include "cfi/rule.h"
#include "unit.h"

#define BYTES(...) cursor_over((uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))
#define FAILS 0xfa115

static bool read_word(struct cfi_memory *memory, uint64_t address, uint64_t *value)
{
	*value = address + 0x11110000;
	return address >= 0x1000;
}

static uint64_t evaluate(struct cursor code, uint64_t pc)
{
	struct registers registers = { .known = 0 };
	uint64_t result;

	registers_set(&registers, REG_SP, 0x7000);
	registers_set(&registers, REG_PC, pc);
	return cfi_evaluate(code, &registers, &(struct cfi_memory){ read_word }, NULL, &result)
		       ? result
		       : FAILS;
}

TEST(a_plt_stub_pushes_halfway_through)
{
	struct cursor cfa = BYTES(DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and,
				  DW_OP_lit11, DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus);

	assert_int_equal(evaluate(cfa, 0x1026), 0x7008);
	assert_int_equal(evaluate(cfa, 0x102b), 0x7010);
}

TEST(each_kind_of_operation)
{
	assert_int_equal(evaluate(BYTES(DW_OP_breg7, 0x78, DW_OP_deref), 0), 0x11116ff8);
	assert_int_equal(evaluate(BYTES(DW_OP_bregx, 7, 0, DW_OP_deref_size, 2), 0), 0x7000);
	assert_int_equal(evaluate(BYTES(DW_OP_const1s, 0xf7, DW_OP_lit2, DW_OP_div), 0), -4);
	assert_int_equal(evaluate(BYTES(DW_OP_const2u, 0, 0x80, DW_OP_plus_uconst, 1), 0), 0x8001);
	assert_int_equal(evaluate(BYTES(DW_OP_consts, 0x70, DW_OP_lit2, DW_OP_shra, DW_OP_abs), 0),
			 4);
	assert_int_equal(evaluate(BYTES(DW_OP_lit1, DW_OP_lit5, DW_OP_swap, DW_OP_minus), 0), 4);
	assert_int_equal(
		evaluate(BYTES(DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DW_OP_pick, 2), 0),
		3);
	assert_int_equal(
		evaluate(BYTES(DW_OP_lit9, DW_OP_lit1, DW_OP_bra, 1, 0, DW_OP_neg, DW_OP_nop), 0),
		9);
}

TEST(bad_expressions_fail)
{
	assert_int_equal(evaluate(BYTES(DW_OP_skip, 0xfd, 0xff), 0), FAILS);
	assert_int_equal(evaluate(BYTES(DW_OP_lit1, DW_OP_skip, 0xfc, 0xff), 0), FAILS);
	assert_int_equal(evaluate(BYTES(DW_OP_lit1, DW_OP_skip, 0, 0x80), 0), FAILS);
	assert_int_equal(evaluate(BYTES(DW_OP_lit1, DW_OP_lit0, DW_OP_mod), 0), FAILS);
	assert_int_equal(evaluate(BYTES(DW_OP_lit1, DW_OP_deref), 0), FAILS);
	assert_int_equal(evaluate(BYTES(DW_OP_breg3, 0), 0), FAILS);
	assert_int_equal(evaluate(BYTES(DW_OP_plus), 0), FAILS);
}

static bool run(struct cursor program, uint64_t pc, struct cfi_rule *rule)
{
	struct cfi_fde fde = { .end = 100, .program = program };
	uint64_t row_end;

	fde.cie = (struct cfi_cie){ .code_alignment = 1,
				    .data_alignment = -8,
				    .return_column = ARCH_RETURN_COLUMN,
				    .program = BYTES(DW_CFA_def_cfa, 7, 8, DW_CFA_offset | 16, 1) };
	return cfi_program_run(&fde, pc, rule, &row_end);
}

TEST(a_rule_restores_every_kind_of_register)
{
	struct registers callee = { .value = { [REG_SP] = 0x7000, [REG_SI] = 6, [REG_15] = 15 },
				    .known = REGISTERS_ALL },
			 caller;
	struct cfi_rule rule;

	assert_true(
		run(BYTES(DW_CFA_def_cfa_offset_sf, 0x7c, DW_CFA_offset | 3, 2, DW_CFA_register, 6,
			  4, DW_CFA_val_offset, 12, 1, DW_CFA_undefined, 13, DW_CFA_val_expression,
			  14, 2, DW_OP_lit1, DW_OP_plus, DW_CFA_offset | 40, 9),
		    0, &rule));
	assert_true(cfi_rule_apply(&rule, &callee, &(struct cfi_memory){ read_word }, &caller));
	assert_int_equal(caller.value[REG_SP], 0x7020);
	assert_int_equal(caller.value[REG_PC], 0x11117018);
	assert_int_equal(caller.value[REG_BX], 0x11117010);
	assert_int_equal(caller.value[REG_FP], 6);
	assert_int_equal(caller.value[REG_12], 0x7018);
	assert_int_equal(caller.value[REG_14], 0x7021);
	assert_int_equal(caller.value[REG_15], 15);
	assert_int_equal(caller.known, (REGISTERS_CALLEE_SAVED & ~REGISTER_BIT(REG_13)) |
					       REGISTER_BIT(REG_SP) | REGISTER_BIT(REG_PC));
}

/* As on a machine with a link register, for which rbx stands in. */
TEST(the_return_address_can_have_a_column_apart_from_the_pc)
{
	struct cfi_fde fde = {
		.end = 100,
		.program = BYTES(DW_CFA_advance_loc | 4, DW_CFA_offset | REG_BX, 1, DW_CFA_advance_loc | 4, DW_CFA_undefined, REG_BX),
		.cie = { .code_alignment = 1, .data_alignment = -8, .return_column = REG_BX, .program = BYTES(DW_CFA_def_cfa, REG_SP, 0), },
	};
	struct registers callee = {
		.value = { [REG_SP] = 0x7000, [REG_BX] = 0x4321 },
		.known = REGISTERS_ALL,
	};
	struct cfi_memory memory = { .read_word = read_word };
	struct registers caller;
	struct cfi_rule rule;
	uint64_t row_end;

	assert_true(cfi_program_run(&fde, 0, &rule, &row_end));
	assert_true(cfi_rule_apply(&rule, &callee, &memory, &caller));
	assert_int_equal(caller.value[REG_PC], 0x4321);

	assert_true(cfi_program_run(&fde, 4, &rule, &row_end));
	assert_true(cfi_rule_apply(&rule, &callee, &memory, &caller));
	assert_int_equal(caller.value[REG_PC], 0x11116ff8);

	assert_true(cfi_program_run(&fde, 8, &rule, &row_end));
	assert_true(cfi_rule_is_root(&rule));
}

TEST(bad_programs_fail)
{
	uint8_t remembers[100];
	struct cfi_rule rule;

	memset(remembers, DW_CFA_remember_state, sizeof(remembers));
	assert_false(run(cursor_over(remembers, sizeof(remembers)), 0, &rule));
	assert_false(run(BYTES(DW_CFA_restore_state), 0, &rule));
	assert_false(run(BYTES(DW_CFA_def_cfa_expression, 9, 0), 0, &rule));
	assert_false(run(BYTES(0x3f, 0), 0, &rule));
}

TEST(damaged_unwinding_info_never_reads_out_of_bounds)
{
	struct cursor good = BYTES(20, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b,
				   0x0c, 7, 8, 0x90, 1, 0, 0, 16, 0, 0, 0, 28, 0, 0, 0, 0xd0, 0xff,
				   0xff, 0xff, 16, 0, 0, 0, 0, 0x44, 0x0e, 48, 1, 0x1b, 3, 0x3b);
	struct jitdump_eh_frame info = { good, 4, 0x5000, 16 };
	size_t size = cursor_left(&good);
	unsigned found = 0;
	struct cfi_rule rule;
	uint64_t seed = 1;

	assert_true(jitdump_eh_frame_find(&info, 0x5000, 0x5004, &rule));
	assert_int_equal(rule.cfa.offset, 48);
	assert_false(jitdump_eh_frame_find(&info, 0x5000, 0x5010, &rule));
	for (int round = 0; round < 20000; round++) {
		uint8_t *copy = alloc_copy(good.at, size);

		for (int i = 0; i <= round % 3; i++)
			copy[random_below(&seed, size)] = (uint8_t)random_below(&seed, 256);
		info.data = cursor_over(copy, size);
		found += jitdump_eh_frame_find(&info, 0x5000, 0x5004, &rule);
		free(copy);
	}
	assert_in_range(found, 1000, 19000);
}

RUN(T(a_plt_stub_pushes_halfway_through), T(each_kind_of_operation), T(bad_expressions_fail),
    T(a_rule_restores_every_kind_of_register),
    T(the_return_address_can_have_a_column_apart_from_the_pc), T(bad_programs_fail),
    T(damaged_unwinding_info_never_reads_out_of_bounds))
