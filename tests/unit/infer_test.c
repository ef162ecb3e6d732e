#include <stdio.h>
#include <stdlib.h>

#include "arch/infer.h"
#include "arch/instruction.h"
#include "arch/x86_64/decode.h"
#include "unit.h"

struct hex_code {
	struct cfi_code code;
	uint8_t bytes[128];
	size_t size;
};

static size_t read_bytes(struct cfi_code *code, uint64_t address, uint8_t *out, size_t size)
{
	const struct hex_code *hex = CONTAINER_OF(code, struct hex_code, code);

	if (address >= hex->size)
		return 0;
	size = MIN(size, hex->size - address);
	memcpy(out, hex->bytes + address, size);
	return size;
}

static struct hex_code assemble(const char *text)
{
	struct hex_code hex = { { read_bytes } };

	for (char *end; *text; text = end)
		hex.bytes[hex.size++] = (uint8_t)strtoul(text, &end, 16);
	return hex;
}

/* Such as "exactly sp+16 fp@sp+0": the trust, the CFA, and where the caller's rbp is. */
static void assert_rule(struct cfi_code *code, uint64_t pc, const char *expected)
{
	static const char *const trusts[] = { "nothing", "least", "jump", "likely", "exactly" };
	struct cfi_rule rule;
	enum cfi_inference trust = cfi_infer(code, pc, &rule);
	const struct cfi_location *fp = &rule.registers[REG_FP];
	char text[64], *end = stpcpy(text, trusts[trust]);

	if (trust)
		end += sprintf(end, " %s+%d", rule.cfa.base == REG_SP ? "sp" : "fp",
			       rule.cfa.offset);
	if (trust && fp->kind == CFI_AT_REGISTER)
		sprintf(end, " fp@%s+%d", fp->base == REG_SP ? "sp" : "fp", fp->offset);
	if (trust && fp->kind == CFI_AT_OFFSET)
		sprintf(end, " fp@cfa%d", fp->offset);
	assert_string_equal(text, expected);
}

static void assert_inferred(const char *code, uint64_t pc, const char *expected)
{
	struct hex_code hex = assemble(code);

	assert_rule(&hex.code, pc, expected);
}

/* The long search takes an address of 0 for none, so its code has a place of its own. */
#define ORIGIN 0x1000
#define INTERPRETER 0x2000

static size_t read_placed(struct cfi_code *code, uint64_t address, uint8_t *out, size_t size)
{
	return read_bytes(code, address - ORIGIN, out, size);
}

static bool find_interpreter(struct cfi_code *code, uint64_t address, struct cfi_rule *rule)
{
	cfi_rule_init(rule, REG_SP, 80);
	return address == INTERPRETER;
}

enum {
	IN_FILE = 1,
	NAMED = IN_FILE | 2,
	RETURN = 4,
};

static void assert_searched(const char *code, uint64_t offset, unsigned flags, const char *expected)
{
	struct cfi_surroundings surroundings = {
		.is_return = flags & RETURN,
		.is_in_file = flags & IN_FILE,
		.entry = (flags & NAMED) == NAMED ? ORIGIN : 0,
		.find_rule = find_interpreter,
	};
	struct hex_code hex = assemble(code);

	hex.code = (struct cfi_code){ read_placed, &surroundings };
	assert_rule(&hex.code, ORIGIN + offset, expected);
}

TEST(each_step_of_a_prologue_and_epilogue)
{
	/* push rbp; mov rbp, rsp; sub rsp, 32; call rax; leave; ret */
	const char *code = "55 48 89 e5 48 83 ec 20 ff d0 c9 c3";

	assert_inferred(code, 0, "likely sp+8");
	assert_inferred(code, 1, "likely sp+16 fp@sp+0");
	assert_inferred(code, 4, "likely fp+16 fp@fp+0");
	assert_inferred(code, 10, "exactly fp+16 fp@fp+0");
	assert_inferred(code, 11, "exactly sp+8");
}

TEST(frames_with_no_pointer)
{
	/* sub rsp, 8; call rcx; add rsp, 8; ret */
	assert_inferred("48 83 ec 08 ff d1 48 83 c4 08 c3", 6, "exactly sp+16");
	/* A loop that is left by its branch: dec ecx; jz out; jmp back; out: pop rbp; ret */
	assert_inferred("ff c9 74 02 eb fa 5d c3", 4, "exactly sp+16 fp@sp+0");
	/* add rsp, rdx; ret */
	assert_inferred("48 01 d4 c3", 0, "nothing");
}

TEST(tail_calls)
{
	/* mov rbp, [rbp]; add rsp, 24; jmp rcx */
	assert_inferred("48 8b 6d 00 48 83 c4 18 ff e1", 0, "exactly sp+32 fp@fp+0");
	assert_inferred("ff e1", 0, "jump sp+8");
}

TEST(code_that_says_nothing)
{
	assert_inferred("eb fe", 0, "nothing");
	assert_inferred("00 00 00 00 c3", 0, "nothing");
	assert_inferred("e8 00 01 00 00 cc c3", 0, "nothing");
	/* push rax; ret: the target was not on the stack at the start. */
	assert_inferred("50 c3", 0, "nothing");
}

TEST(a_call_that_never_returns_is_not_passed)
{
	/* push rbp; sub rsp, 16; call abort; another function: xor eax, eax; ret */
	const char *code = "55 48 83 ec 10 e8 00 10 00 00 31 c0 c3";

	assert_searched(code, 10, NAMED | RETURN, "likely sp+32 fp@cfa-16");
	assert_searched(code, 10, IN_FILE | RETURN, "likely sp+32 fp@cfa-16");
	assert_searched(code, 5, IN_FILE, "likely sp+32 fp@cfa-16");
	/* push rbx; jz out; call abort; padding; ret; out: pop rbx; ret */
	assert_searched("53 74 09 e8 00 10 00 00 0f 1f 00 c3 5b c3", 1, IN_FILE, "exactly sp+16");
}

TEST(a_loop_that_never_ends_is_read_from_its_start)
{
	/* ret; padding; push rbx; padding; again: call rax; jmp again. Either could be an entry. */
	const char *code = "c3 90 90 90 90 90 90 90 90 90 90 90 90 90 90 90 "
			   "53 90 90 90 90 90 90 90 90 90 90 90 90 90 90 90 ff d0 eb fc";

	assert_searched(code, 34, IN_FILE | RETURN, "likely sp+16");
	assert_searched(code, 32, IN_FILE, "likely sp+16");
	assert_searched(code, 34, RETURN, "nothing");
	/* push rbp; mov rbp, rsp; again: push rax; push rax; call rax; jmp again */
	assert_searched("55 48 89 e5 50 50 ff d0 eb fa", 8, NAMED | RETURN,
			"likely fp+16 fp@cfa-16");
}

TEST(a_switch_is_told_from_a_tail_call)
{
	/* mov rbp, [rsp+8]; jmp rax; a case: jmp rax; a case: add rsp, 24; ret */
	assert_searched("48 8b 6c 24 08 ff e0 ff e0 48 83 c4 18 c3", 0, 0, "jump sp+32 fp@sp+8");
	/* add rsp, 24; jmp rax; other code: pop rbx; ret */
	assert_searched("48 83 c4 18 ff e0 5b c3", 0, 0, "likely sp+32");
	/* Arguments are popped: add rsp, 16; jmp rax; a case: pop rbx; ret */
	assert_searched("48 83 c4 10 ff e0 5b c3", 0, RETURN, "jump sp+32");
}

TEST(a_guard_leaves_through_a_register)
{
	/* As in PyPy: push 1; mov r11, ORIGIN; lea r11, [r11+20]; jmp r11; int3; pop [rbp]; ... */
	assert_searched("6a 01 49 bb 00 10 0 0 0 0 0 0 4d 8d 5b 14 41 ff e3 cc "
			"8f 45 00 48 83 c4 28 c3",
			0, 0, "exactly sp+48");
	/* ret 8 */
	assert_searched("c2 08 00", 0, 0, "exactly sp+16");
}

TEST(a_trace_runs_in_its_interpreters_frame)
{
	/* again: jo exit; jmp again; exit: push 1; jmp INTERPRETER */
	assert_searched("70 02 eb fc 6a 01 e9 f5 0f 00 00", 0, 0, "least sp+80");
}

TEST(instruction_lengths)
{
	static const char *const instructions[] = {
		"48 b8 1 2 3 4 5 6 7 8",
		"66 81 7c 24 08 34 12",
		"f7 05 1 2 3 4 5 6 7 8",
		"f7 d8",
		"c5 f8 77",
		"c4 e3 7d 18 c1 01",
		"62 f1 7c 48 10 44 24 01",
		"f3 0f 1e fa",
		"66 2e 0f 1f 84 00 0 0 0 0",
		"0f 84 1 2 3 4",
		"41 ff 54 c5 08",
		"66 0f 38 00 c1",
	};
	struct x86_instruction instruction;

	for (size_t i = 0; i < ARRAY_SIZE(instructions); i++) {
		struct hex_code hex = assemble(instructions[i]);

		assert_true(x86_decode(cursor_over(hex.bytes, sizeof(hex.bytes)), &instruction));
		assert_int_equal(instruction.length, hex.size);
		assert_false(x86_decode(cursor_over(hex.bytes, hex.size - 1), &instruction));
	}
}

TEST(a_return_address_follows_a_call)
{
	assert_true(cfi_follows_call(cursor_over("\x90\x90\x90\xe8\x01\x02\x03\x04", 8)));
	assert_true(cfi_follows_call(cursor_over("\x90\x90\x90\x90\x90\x41\xff\xd2", 8)));
	assert_false(cfi_follows_call(cursor_over("\x90\x90\xe8\x01\x02\x03\x04\x90", 8)));
	assert_false(cfi_follows_call(cursor_over("\x90\x90\x90\x90\x90\x90\xff\xe0", 8)));
}

TEST(references_are_calls_far_jumps_and_loaded_addresses)
{
	/* call +16; jz +2; an invalid byte; mov rax, 0x8877665544332211; jmp -32; half a call */
	struct hex_code hex =
		assemble("e8 10 0 0 0 74 02 06 48 b8 11 22 33 44 55 66 77 88 e9 e0 ff ff ff e8 90");
	const struct code_reference expected[] = {
		{ .offset = 0, .target = 0x1015 },
		{ .offset = 8, .target = 0x8877665544332211 },
		{ .offset = 18, .target = 0xff7 },
	};
	struct cursor code = cursor_over(hex.bytes, hex.size);
	struct code_reference found = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		assert_true(arch_next_reference(code, 0x1000, &found));
		assert_int_equal(found.offset, expected[i].offset);
		assert_int_equal(found.target, expected[i].target);
	}
	assert_false(arch_next_reference(code, 0x1000, &found));
}

RUN(T(each_step_of_a_prologue_and_epilogue), T(frames_with_no_pointer), T(tail_calls),
    T(code_that_says_nothing), T(a_call_that_never_returns_is_not_passed),
    T(a_loop_that_never_ends_is_read_from_its_start), T(a_switch_is_told_from_a_tail_call),
    T(a_guard_leaves_through_a_register), T(a_trace_runs_in_its_interpreters_frame),
    T(instruction_lengths), T(a_return_address_follows_a_call),
    T(references_are_calls_far_jumps_and_loaded_addresses))
