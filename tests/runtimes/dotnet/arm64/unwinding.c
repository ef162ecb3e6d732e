/* .NET's unwind data for arm64. Reading it needs only user/arch, so any machine can test that. */
#include "runtimes/dotnet/unwind_info.h"
#include "unit/unit.h"

#define BYTES(text) cursor_over(text, sizeof(text) - 1)

/* Each slot is from the CFA, or 0 if it is still in its register. */
struct expected {
	unsigned base;
	int size, frame_pointer, return_address;
};

static void assert_rules(struct cursor data, const struct expected *expected, uint32_t count)
{
	struct cfi_rule rule;

	assert_int_equal(dotnet_unwind_size(data), cursor_left(&data));
	assert_int_equal(dotnet_part_size(NULL, data), 4 * count);
	for (uint32_t i = 0; i < count; i++) {
		assert_true(dotnet_rule_at(&rule, data, 4 * i));
		assert_int_equal(rule.cfa.base, expected[i].base);
		assert_int_equal(rule.cfa.offset, expected[i].size);
		assert_int_equal(rule.registers[REG_FP].offset, expected[i].frame_pointer);
		assert_int_equal(rule.registers[REG_PC].offset, expected[i].return_address);
		assert_int_equal(rule.registers[REG_PC].kind,
				 expected[i].return_address ? CFI_AT_OFFSET : CFI_IS_REGISTER);
	}
}

TEST(a_small_frame_with_an_epilogue_in_the_middle)
{
	const struct expected rules[] = {
		{ REG_SP },		  /* stp fp, lr, [sp, -32]! */
		{ REG_SP, 32, -32, -24 }, /* str x19, [sp, 24] */
		{ REG_SP, 32, -32, -24 }, /* mov fp, sp */
		{ REG_FP, 32, -32, -24 }, /* cbz */
		{ REG_SP, 32, -32, -24 }, /* ldr x19, [sp, 24] */
		{ REG_SP, 32, -32, -24 }, /* ldp fp, lr, [sp], 32 */
		{ REG_SP },		  /* ret */
		{ REG_FP, 32, -32, -24 }, /* bl */
	};

	assert_rules(BYTES("\x08\0\x40\x10"
			   "\x04\0\x40\0"
			   "\xe1\xd0\x03\x83\xe4\xe4\xe4\xe4"),
		     rules, ARRAY_SIZE(rules));
}

TEST(a_large_frame_whose_one_epilogue_is_at_the_end)
{
	const struct expected rules[] = {
		{ REG_SP },			/* stp x19, x20, [sp, -16]! */
		{ REG_SP, 16 },			/* sub sp, sp, 1024 */
		{ REG_SP, 1040 },		/* stp fp, lr, [sp, 16] */
		{ REG_SP, 1040, -1024, -1016 }, /* add fp, sp, 16 */
		{ REG_FP, 1024, -1024, -1016 }, /* bl */
		{ REG_SP, 1040, -1024, -1016 }, /* ldp fp, lr, [sp, 16] */
		{ REG_SP, 1040 },		/* add sp, sp, 1024 */
		{ REG_SP, 16 },			/* ldp x19, x20, [sp], 16 */
		{ REG_SP },			/* ret */
	};

	assert_rules(BYTES("\x09\0\xa0\x10"
			   "\xe2\x02\x42\xc0\x40\xcc\x01\xe4"),
		     rules, ARRAY_SIZE(rules));
}

TEST(a_part_that_continues_another_has_its_whole_frame_from_the_start)
{
	const struct expected rules[] = { { REG_FP, 16, -16, -8 }, { REG_FP, 16, -16, -8 } };

	assert_rules(BYTES("\x02\0\0\x08"
			   "\xe5\xe1\x81\xe4"),
		     rules, ARRAY_SIZE(rules));
}

RUN(T(a_small_frame_with_an_epilogue_in_the_middle),
    T(a_large_frame_whose_one_epilogue_is_at_the_end),
    T(a_part_that_continues_another_has_its_whole_frame_from_the_start))
