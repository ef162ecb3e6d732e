#include "runtimes/hotspot/frame_cfi.h"

#include <string.h>

#include "runtimes/hotspot/arm64/cfa.h"

#define INSTRUCTION_SIZE 4
/* Between the end of an epilogue and its return or jump, there may be a safepoint poll. */
#define LONGEST_POLL 6

/* Instructions, with zeros for their operands. Those that move a record use sp as their base. */
#define ADD_TO_SP 0x910003ff
#define SUBTRACT_FROM_SP 0xd10003ff
#define SUBTRACT_REGISTER_FROM_SP 0xcb2863ff /* x8 */
#define STORE_RECORD 0xa9007bfd
#define LOAD_RECORD 0xa9407bfd
#define PUSH_RECORD 0xa9bf7bfd
#define POP_RECORD 0xa8c17bfd
#define RETURN 0xd65f03c0

#define LARGEST_RECORD_OFFSET 504

void hotspot_describe_entry(struct cfi_writer *out)
{
	CFI_WRITE(out, DW_CFA_def_cfa, REG_SP, 0);
}

void hotspot_describe_interpreter(struct cfi_writer *out)
{
	const uint8_t from_fp = DW_OP_breg0 + REG_FP,
		      cfa_size = sizeof((uint8_t[]){ OPS_INTERPRETED_CFA });

	CFI_WRITE(out, DW_CFA_def_cfa_expression, cfa_size, OPS_INTERPRETED_CFA);
	CFI_WRITE(out, DW_CFA_expression, REG_FP, 2, from_fp, 0);
	CFI_WRITE(out, DW_CFA_expression, REG_LR, 2, from_fp, 8);
}

/* Gives 0, which is no instruction, beyond the end and between instructions. */
static uint32_t word_at(const struct hotspot_describer *describer, size_t at)
{
	uint32_t word = 0;

	if (at + sizeof(word) <= describer->size && !(at % INSTRUCTION_SIZE))
		memcpy(&word, describer->code + at, sizeof(word));
	return word;
}

/* After the instruction at `at`, the frame holds `used` bytes. Returns where that is. */
static size_t add_row(struct hotspot_describer *describer, size_t at, size_t used, bool has_record)
{
	cfi_write_row(describer->out, at + INSTRUCTION_SIZE, used);
	if (has_record)
		CFI_WRITE(describer->out, DW_CFA_offset | REG_FP, 2, DW_CFA_offset | REG_LR, 1);
	else
		CFI_WRITE(describer->out, DW_CFA_restore | REG_FP, DW_CFA_restore | REG_LR);
	return at + INSTRUCTION_SIZE;
}

/* Whether `at` has the pair of instructions with which a small frame is built or taken down. */
static bool has_small_frame(const struct hotspot_describer *describer, size_t sp_at,
			    uint32_t moves_sp, size_t record_at, uint32_t moves_record)
{
	size_t offset = describer->frame_size - FRAME_RECORD_SIZE;

	return offset <= LARGEST_RECORD_OFFSET &&
	       word_at(describer, sp_at) == (moves_sp | describer->frame_size << 10) &&
	       word_at(describer, record_at) == (moves_record | offset / WORD_SIZE << 15);
}

static bool lowers_sp(uint32_t word)
{
	return (word & 0xff8003ff) == SUBTRACT_FROM_SP || word == SUBTRACT_REGISTER_FROM_SP;
}

/* `sub sp; stp x29, x30`, or for a large frame the other way round. */
size_t hotspot_describe_prologue(struct hotspot_describer *describer, size_t at)
{
	size_t frame = describer->frame_size;

	if (has_small_frame(describer, at, SUBTRACT_FROM_SP, at + INSTRUCTION_SIZE, STORE_RECORD))
		return add_row(describer, add_row(describer, at, frame, false), frame, true);
	if (word_at(describer, at) != PUSH_RECORD)
		return 0;
	if (frame == FRAME_RECORD_SIZE)
		return add_row(describer, at, frame, true);
	/* The frame pointer may be set in between, and the size put in a register. */
	for (size_t next = at; next <= at + 4 * INSTRUCTION_SIZE; next += INSTRUCTION_SIZE)
		if (lowers_sp(word_at(describer, next))) {
			add_row(describer, at, FRAME_RECORD_SIZE, true);
			return add_row(describer, next, frame, true);
		}
	return 0;
}

/* ret, b or br. */
static bool leaves(uint32_t word)
{
	return word == RETURN || word >> 26 == 0x05 || (word & 0xfffffc1f) == 0xd61f0000;
}

/* The reverse of a prologue, and then a return or a jump. */
size_t hotspot_describe_epilogue(struct hotspot_describer *describer, size_t at)
{
	size_t next = at + INSTRUCTION_SIZE;
	uint32_t word = word_at(describer, at);

	if (has_small_frame(describer, next, ADD_TO_SP, at, LOAD_RECORD))
		add_row(describer, at, describer->frame_size, false);
	else if (word_at(describer, next) == POP_RECORD && (word & 0x1f) == REG_SP)
		add_row(describer, at, FRAME_RECORD_SIZE, true);
	else
		return 0;
	at = add_row(describer, next, 0, false);
	for (unsigned i = 0; i < LONGEST_POLL && !leaves(word_at(describer, at)); i++)
		at += INSTRUCTION_SIZE;
	return add_row(describer, at, describer->frame_size, true);
}
