/*
 * Everything that reads a machine's instructions. That needs only user/arch, so any machine can
 * build it for any other.
 */
#include <string.h>

#include "arch/infer.h"
#include "arch/instruction.h"
#include "base/macros.h"
#include "runtimes/dotnet/unwind_info.h"
#include "runtimes/erlang/step.h"
#include "runtimes/hotspot/frame_cfi.h"
#include "runtimes/hotspot/frame_shapes.h"

#define ORIGIN 0x400000
#define CHECK(condition) ((condition) ? (void)0 : __builtin_trap())

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct placed_code {
	struct cfi_code code;
	struct cursor bytes;
};

static size_t read_placed(struct cfi_code *code, uint64_t address, uint8_t *out, size_t size)
{
	struct cursor bytes = CONTAINER_OF(code, struct placed_code, code)->bytes;

	if (!cursor_take(&bytes, address - ORIGIN))
		return 0;
	size = MIN(size, cursor_left(&bytes));
	memcpy(out, bytes.at, size);
	return size;
}

static bool find_outer_rule(struct cfi_code *code, uint64_t address, struct cfi_rule *rule)
{
	(void)code;
	cfi_rule_init(rule, REG_SP, (int32_t)(address % 256));
	return address & 256;
}

static void search(struct cursor bytes, uint8_t flags, uint64_t pc)
{
	struct cfi_surroundings surroundings = {
		.is_return = flags & 1,
		.is_in_file = flags & 2,
		.is_brief = flags & 4,
		.entry = flags & 8 ? ORIGIN : 0,
		.find_rule = find_outer_rule,
	};
	struct placed_code source = { { read_placed, flags & 16 ? &surroundings : NULL }, bytes };
	struct cfi_rule rule;

	if (cfi_infer(&source.code, pc, &rule))
		CHECK(rule.cfa.kind == CFI_IS_REGISTER && rule.cfa.base < REGISTER_COUNT);
	cfi_opens_frame(&source.code, pc);
}

static void discard(struct cfi_writer *writer, const void *bytes, size_t size)
{
	(void)writer, (void)bytes, (void)size;
}

static void read_as_hotspots(struct cursor code, uint32_t frame_size, uint32_t prologue_left)
{
	struct cfi_rule rule;

	hotspot_rule_interrupted(&rule, code, frame_size, prologue_left);
	hotspot_rule_leaving(&rule, code);
	hotspot_count_popped(code);
	hotspot_is_poll(code);
	CHECK(hotspot_find_frame_record(code) <= cursor_left(&code));
	hotspot_describe_compiled(&(struct hotspot_describer){
		&(struct cfi_writer){ discard }, code.at, cursor_left(&code), frame_size });
}

static void read_as_dotnets(struct cursor bytes, uint32_t offset)
{
	struct cfi_rule rule;

	dotnet_unwind_size(bytes);
	if (dotnet_rule_at(&rule, bytes, offset))
		CHECK(rule.cfa.base < REGISTER_COUNT && rule.cfa.offset >= 0);
	dotnet_rule_leaving(&rule, bytes, offset, 2 * offset);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor code = cursor_over(data, size);
	uint8_t flags = cursor_u8(&code), offset = cursor_u8(&code), words = cursor_u8(&code);
	struct code_reference reference = { 0 };

	if (!cursor_left(&code))
		return 0;
	search(code, flags, ORIGIN + offset);
	read_as_hotspots(code, words * WORD_SIZE, offset);
	read_as_dotnets(code, offset);
	CHECK(erlang_step_at(code, ORIGIN).length);
	while (arch_next_reference(code, ORIGIN, &reference))
		CHECK(reference.offset < reference.end && reference.end <= cursor_left(&code));
	return 0;
}
