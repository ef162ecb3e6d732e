/* What no runtime in the tests shows: later descriptors, rare encodings and x86-64's epilogues. */
#include "base/cleanup.h"
#include "runtimes/dotnet/debug_info.h"
#include "runtimes/dotnet/layout.h"
#include "runtimes/dotnet/metadata.h"
#include "runtimes/dotnet/unwind_info.h"
#include "unit/unit.h"

#define BYTES(text) cursor_over(text, sizeof(text) - 1)

TEST(compressed_integers_are_those_of_the_standard)
{
	struct cursor plain = BYTES("\x03\x7f\x80\x80\xbf\xff\xc0\x00\x40\x00\xdf\xff\xff\xff\xe0");
	struct cursor rotated =
		BYTES("\x06\x7b\x80\x80\x01\xc0\x00\x40\x00\x80\x01\xc0\x00\x00\x01");
	const uint32_t naturals[] = { 3, 0x7f, 0x80, 0x3fff, 0x4000, 0x1fffffff };
	const int32_t integers[] = { 3, -3, 64, -64, 8192, -8192, -268435456 };

	for (size_t i = 0; i < ARRAY_SIZE(naturals); i++)
		assert_int_equal(dotnet_take_unsigned(&plain), naturals[i]);
	for (size_t i = 0; i < ARRAY_SIZE(integers); i++)
		assert_int_equal(dotnet_take_signed(&rotated), integers[i]);
	assert_false(plain.failed || rotated.failed);
	dotnet_take_unsigned(&plain);
	assert_true(plain.failed);
}

static bool read_bytes(const void *source, uint64_t offset, void *out, size_t size)
{
	struct cursor bytes = *(const struct cursor *)source;

	cursor_take(&bytes, offset);
	cursor_copy(&bytes, out, size);
	return !bytes.failed;
}

static uint32_t il_at(struct cursor record, bool is_from_10, uint32_t offset)
{
	struct block_source bytes = block_source_of(NULL, read_bytes, &record);
	CLEANUP(dotnet_debug_info_deinit) struct dotnet_debug_info info;

	dotnet_debug_info_read(
		&info, (struct dotnet_debug_source){ &bytes, .is_from_10 = is_from_10 }, true);
	return dotnet_debug_info_find(&info, offset).il;
}

#define PADDING "\0\0\0\0\0\0\0\0\0\0\0\0"
/* The prologue at 0, IL 4 at 2, no IL at 5, IL 1 at 6 and an epilogue at 7. */
#define PLACES "\x09\x00\x05\x01\x72\x30\x02\x41\x10\x00" PADDING
#define PACKED_PLACES "\x07\x15\x02\x10\x3c\x8b\x48\x00" PADDING
/* One variable's count, the five words after that, and its own. */
#define PATCHPOINTS            \
	"\1\0\0\0"             \
	"01234567890123456789" \
	"0123"

TEST(places_are_found_behind_patchpoints_in_each_form)
{
	const struct cursor records[] = { BYTES("\0" PLACES),
					  BYTES("\1"
						"01234567" PATCHPOINTS PLACES),
					  BYTES("\0" PACKED_PLACES),
					  BYTES("\1"
						"0123456789012345" PATCHPOINTS PACKED_PLACES) };
	const uint32_t expected[] = { 0, 0, 4, 4, 4, DOTNET_NO_IL, 1, 1 };

	for (size_t i = 0; i < ARRAY_SIZE(records); i++)
		for (uint32_t offset = 0; offset < ARRAY_SIZE(expected); offset++)
			assert_int_equal(il_at(records[i], i >= 2, offset), expected[offset]);
	assert_int_equal(il_at(BYTES("\4" PLACES), false, 0), DOTNET_NO_IL);
}

static void assert_refused(const char *json, const char *words)
{
	struct dotnet_layout layout;
	uint32_t globals[2];
	struct error error;

	assert_false(dotnet_layout_describe(&layout, json, globals, &error));
	assert_non_null(strstr(error.message, words));
}

#define GLOBALS "'globals': {'GCThread': [[5]], 'ExecutionManagerCodeRangeMapAddress': [[20]]}"
#define CONTRACTS "'contracts': {'RuntimeTypeSystem': 'c1', 'Loader': 1, 'ExecutionManager'"

TEST(a_descriptor_that_does_not_fit_is_refused_with_the_reason)
{
	assert_refused("{", "where its code is listed");
	assert_refused("{" GLOBALS ", " CONTRACTS ": 'c3'}}", "a newer ExecutionManager");
	assert_refused("{" GLOBALS ", " CONTRACTS ": 2}}", "RangeSectionFragment.Next");
	assert_refused("{" GLOBALS ", " CONTRACTS ": 2}, 'types': {'RangeSectionFragment': "
		       "{'Next': [0, 'pointer'], 'RangeBegin': 4000}}}",
		       "RangeSectionFragment.RangeBegin");
}

static void assert_frame(const struct cfi_rule *rule, unsigned base, int size, int frame_pointer)
{
	assert_int_equal(rule->cfa.base, base);
	assert_int_equal(rule->cfa.offset, size);
	assert_int_equal(rule->registers[REG_FP].offset, frame_pointer);
}

TEST(a_prologue_is_undone_as_far_as_it_has_got)
{
	/* push rbp; push rbx; sub rsp, 32; lea rbp, [rsp + 16] */
	struct cursor data = BYTES("\x01\x0b\x04\x15"
				   "\x0b\x03\x06\x32\x02\x30\x01\x50");
	const int sizes[] = { 8, 16, 24, 24, 24, 24, 56 };
	struct cfi_rule rule;

	assert_int_equal(dotnet_unwind_size(data), cursor_left(&data));
	for (uint32_t offset = 0; offset < ARRAY_SIZE(sizes); offset++) {
		assert_true(dotnet_rule_at(&rule, data, offset));
		assert_frame(&rule, REG_SP, sizes[offset], offset ? -16 : 0);
	}
	assert_true(dotnet_rule_at(&rule, data, 11));
	assert_frame(&rule, REG_FP, 40, -16);
}

TEST(an_epilogue_is_told_from_a_jump_within_the_method)
{
	const struct cursor leaving[] = {
		BYTES("\xc3"),	   BYTES("\xe9\0\1\0\0"), BYTES("\xe9\0\xff\xff\xff"),
		BYTES("\xff\x25"), BYTES("\x48\xff\xe0"), BYTES("\x49\xff\x63\x08")
	};
	const struct cursor staying[] = { BYTES("\xe9\x10\0\0\0"), BYTES("\xff\xe0"),
					  BYTES("\x48\xff\xc0"),
					  BYTES("\x48\x83\xc4\x20\x5d\xc3") };
	struct cfi_rule rule;

	for (size_t i = 0; i < ARRAY_SIZE(leaving); i++) {
		assert_true(dotnet_rule_leaving(&rule, leaving[i], 16, 64));
		assert_frame(&rule, REG_SP, 8, 0);
	}
	for (size_t i = 0; i < ARRAY_SIZE(staying); i++)
		assert_false(dotnet_rule_leaving(&rule, staying[i], 16, 64));
	assert_true(dotnet_rule_leaving(&rule, BYTES("\x5b\x41\x5f\x5d\xc3"), 16, 64));
	assert_frame(&rule, REG_SP, 32, -16);
}

RUN(T(compressed_integers_are_those_of_the_standard),
    T(places_are_found_behind_patchpoints_in_each_form),
    T(a_descriptor_that_does_not_fit_is_refused_with_the_reason),
    T(a_prologue_is_undone_as_far_as_it_has_got),
    T(an_epilogue_is_told_from_a_jump_within_the_method))
