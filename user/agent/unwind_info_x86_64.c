#include "agent/unwind_info.h"

#include <string.h>

#define PUT(out, ...) \
	records_put(out, (const uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))

#define CFA_ADVANCE_LOC4 0x04
#define CFA_DEF_CFA 0x0c
#define CFA_DEF_CFA_OFFSET 0x0e
#define CFA_DEF_CFA_EXPRESSION 0x0f
#define CFA_EXPRESSION 0x10
#define CFA_OFFSET 0x80
#define CFA_RESTORE 0xc0
#define OP_DEREF 0x06
#define OP_BREG_RBP 0x76
#define RBP 6
#define RSP 7
#define RETURN_ADDRESS 16

#define PUSH_RBP 0x55
#define POP_RBP 0x5d
#define RET 0xc3
#define ADD_TO_RSP 0xc4
#define SUB_FROM_RSP 0xec
/* Class checks and stack probes come first, a probe for each page of a large frame. */
#define LONGEST_PROLOGUE 512

static void put32(struct records *out, uint64_t value)
{
	records_put(out, &(uint32_t){ (uint32_t)value }, sizeof(uint32_t));
}

/* In the specification's layout: the header first, and all of it as if just after the code. */
static void add_record(struct records *records, struct records *rules, size_t code_size)
{
	const size_t header_size = 8, cie_size = 24, fde_lead = 17;

	while ((fde_lead + rules->size) % 4 && !rules->failed)
		PUT(rules, 0);

	size_t size = header_size + cie_size + fde_lead + rules->size + 4;

	records->failed |= rules->failed;
	records_begin(records, JITDUMP_UNWINDING_INFO);
	/* A mapped size of 0: nothing is in fact there. */
	records_put(records, &(struct jitdump_unwinding_info){ size, header_size, 0 },
		    sizeof(struct jitdump_unwinding_info));
	PUT(records, 1, 0x1b, 0xff, 0xff, 4, 0, 0, 0);
	PUT(records, 20, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, RETURN_ADDRESS, 1, 0x1b);
	PUT(records, CFA_DEF_CFA, RSP, 8, CFA_OFFSET | RETURN_ADDRESS, 1, 0, 0);
	put32(records, fde_lead - 4 + rules->size);
	put32(records, cie_size + 4);
	put32(records, -(((code_size + 7) & ~(size_t)7) + header_size + cie_size + 8));
	put32(records, code_size);
	PUT(records, 0);
	records_put(records, rules->data, rules->size);
	put32(records, 0);
	records_end(records);
	records_deinit(rules);
}

void unwind_info_add_interpreter(struct records *records, size_t size)
{
	struct records rules = { 0 };

	/* A call can extend the caller's frame, so the caller's own rsp is kept below rbp. */
	PUT(&rules, CFA_DEF_CFA_EXPRESSION, 3, OP_BREG_RBP, 0x78, OP_DEREF);
	PUT(&rules, CFA_EXPRESSION, RBP, 2, OP_BREG_RBP, 0);
	PUT(&rules, CFA_EXPRESSION, RETURN_ADDRESS, 2, OP_BREG_RBP, 8);
	add_record(records, &rules, size);
}

struct describer {
	const uint8_t *code;
	size_t size;
	size_t frame_size;
	size_t described; /* the offset at which the current row starts */
	struct records rules;
};

/* From `offset` on, the frame holds `used` bytes. */
static void add_row(struct describer *describer, size_t offset, size_t used, bool saved_rbp)
{
	struct records *rules = &describer->rules;

	PUT(rules, CFA_ADVANCE_LOC4);
	put32(rules, offset - describer->described);
	PUT(rules, CFA_DEF_CFA_OFFSET);
	for (; used > 0x7f; used >>= 7)
		PUT(rules, 0x80 | (used & 0x7f));
	PUT(rules, used);
	if (saved_rbp)
		PUT(rules, CFA_OFFSET | RBP, 2);
	else
		PUT(rules, CFA_RESTORE | RBP);
	describer->described = offset;
}

static bool matches(const struct describer *describer, size_t at, const void *bytes, size_t size)
{
	return at + size <= describer->size && !memcmp(describer->code + at, bytes, size);
}

/* The length of an instruction at `at` that moves rsp by `amount`, or 0. */
static size_t moves_rsp(const struct describer *describer, size_t at, uint8_t how, size_t amount)
{
	const uint8_t narrow[] = { 0x48, 0x83, how, amount };
	const uint8_t wide[] = { 0x48, 0x81, how, amount, amount >> 8, amount >> 16, 0 };

	if (amount < 0x80 && matches(describer, at, narrow, sizeof(narrow)))
		return sizeof(narrow);
	return matches(describer, at, wide, sizeof(wide)) ? sizeof(wide) : 0;
}

/* `push rbp; sub rsp, N`, or `sub rsp, N; mov [rsp + N - 8], rbp`. Returns its end, or 0. */
static size_t describe_prologue(struct describer *describer, size_t at)
{
	size_t frame = describer->frame_size, length;

	if (describer->code[at] == PUSH_RBP) {
		length = moves_rsp(describer, at + 1, SUB_FROM_RSP, frame - 16);
		if (!length)
			return 0;
		add_row(describer, at + 1, 16, true);
		add_row(describer, at + 1 + length, frame, true);
		return at + 1 + length;
	}
	length = moves_rsp(describer, at, SUB_FROM_RSP, frame - 8);
	if (!length || !matches(describer, at + length, "\x48\x89", 2))
		return 0;
	add_row(describer, at + length, frame, false);
	length += frame == 16 ? 4 : frame - 16 < 0x80 ? 5 : 8;
	add_row(describer, at + length, frame, true);
	return at + length;
}

/* `add rsp, N; pop rbp`, then a safepoint poll and `ret`, or a jump. Returns its end, or 0. */
static size_t describe_epilogue(struct describer *describer, size_t at)
{
	size_t length = moves_rsp(describer, at, ADD_TO_RSP, describer->frame_size - 16);

	if (!length || !matches(describer, at + length, &(uint8_t){ POP_RBP }, 1))
		return 0;
	at += length;
	add_row(describer, at++, 16, true);
	add_row(describer, at, 8, false);
	if (matches(describer, at, "\x49\x3b\x67", 3)) /* cmp rsp, [r15 + d8]; ja */
		at += 4 + 6;
	else if (matches(describer, at, "\x49\x3b\xa7", 3)) /* the same, with d32 */
		at += 7 + 6;
	at += matches(describer, at, &(uint8_t){ RET }, 1) ? 1 : 5;
	add_row(describer, at, describer->frame_size, true);
	return at;
}

void unwind_info_add_compiled(struct records *records, const struct blob *blob, const uint8_t *code,
			      size_t size)
{
	struct describer describer = { code, size, blob->frame_size };
	size_t body = 0;

	if (blob->frame_size < 16)
		return;
	for (size_t at = 0; !body && at < size && at < LONGEST_PROLOGUE; at++)
		body = describe_prologue(&describer, at);
	if (!body)
		return;
	for (size_t at = body; at < size;) {
		size_t end = describe_epilogue(&describer, at);

		at = end ? end : at + 1;
	}
	add_record(records, &describer.rules, size);
}
