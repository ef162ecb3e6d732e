#include "runtimes/hotspot/frame_cfi.h"

#include <string.h>

#define PUSH_RBP 0x55
#define POP_RBP 0x5d
#define RET 0xc3
#define ADD_TO_RSP 0xc4
#define SUB_FROM_RSP 0xec

void hotspot_describe_entry(struct cfi_writer *out)
{
	CFI_WRITE(out, DW_CFA_def_cfa, REG_SP, 8, DW_CFA_offset | ARCH_RETURN_COLUMN, 1);
}

void hotspot_describe_interpreter(struct cfi_writer *out)
{
	const uint8_t from_rbp = DW_OP_breg0 + REG_FP;

	/* A call can extend the caller's frame, so the caller's own rsp is kept below rbp. */
	CFI_WRITE(out, DW_CFA_def_cfa_expression, 3, from_rbp, CFI_SMALL_SLEB(-8), DW_OP_deref);
	CFI_WRITE(out, DW_CFA_expression, REG_FP, 2, from_rbp, 0);
	CFI_WRITE(out, DW_CFA_expression, ARCH_RETURN_COLUMN, 2, from_rbp, 8);
}

/* From `offset` on, the frame holds `used` bytes. */
static void add_row(struct hotspot_describer *describer, size_t offset, size_t used, bool saved_rbp)
{
	cfi_write_row(describer->out, offset, used);
	if (saved_rbp)
		CFI_WRITE(describer->out, DW_CFA_offset | REG_FP, 2);
	else
		CFI_WRITE(describer->out, DW_CFA_restore | REG_FP);
}

static bool matches(const struct hotspot_describer *describer, size_t at, const void *bytes,
		    size_t size)
{
	return at + size <= describer->size && !memcmp(describer->code + at, bytes, size);
}

/* The length of an instruction at `at` that moves rsp by `amount`, or 0. */
static size_t moves_rsp(const struct hotspot_describer *describer, size_t at, uint8_t how,
			size_t amount)
{
	const uint8_t narrow[] = { 0x48, 0x83, how, amount };
	const uint8_t wide[] = { 0x48, 0x81, how, amount, amount >> 8, amount >> 16, 0 };

	if (amount < 0x80 && matches(describer, at, narrow, sizeof(narrow)))
		return sizeof(narrow);
	return matches(describer, at, wide, sizeof(wide)) ? sizeof(wide) : 0;
}

/* `push rbp; sub rsp, N`, or `sub rsp, N; mov [rsp + N - 8], rbp`. */
size_t hotspot_describe_prologue(struct hotspot_describer *describer, size_t at)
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

/* `add rsp, N; pop rbp`, then a safepoint poll and `ret`, or a jump. */
size_t hotspot_describe_epilogue(struct hotspot_describer *describer, size_t at)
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
