#include "runtimes/dotnet/unwind_info.h"

#include "arch/x86_64/decode.h"
#include "base/macros.h"

#define VERSION 1
#define IS_CHAINED 0x20
#define LARGEST_FRAME (1 << 30)
/* A stub that has missed its cache pushes this many words for the runtime. */
#define MOST_PUSHED_BY_STUB 3

enum operation {
	PUSH,
	ALLOCATE_LARGE,
	ALLOCATE_SMALL,
	SET_FRAME_POINTER,
	SAVE,
	SAVE_FAR,
	SAVE_VECTOR = 8,
	SAVE_VECTOR_FAR,
	SET_FRAME_POINTER_FAR = 11,
};

const struct dotnet_machine dotnet_machine = { .record_words = 3, .variables_size_in_8 = 0x4e0 };

/* Distances are from `base`, upwards. */
struct frame {
	unsigned base;
	int64_t bottom; /* which saving is relative to */
	int64_t top;
	int64_t slots[REGISTER_COUNT];
	register_mask saved;
};

static void save(struct frame *frame, unsigned number, int64_t slot)
{
	frame->slots[x86_dwarf_number(number)] = slot;
	frame->saved |= REGISTER_BIT(x86_dwarf_number(number)) & REGISTERS_CALLEE_SAVED;
}

static void pop(struct frame *frame, unsigned number)
{
	save(frame, number, frame->top);
	frame->top += WORD_SIZE;
}

static bool make_rule(struct cfi_rule *rule, const struct frame *frame)
{
	int64_t cfa = frame->top + WORD_SIZE;

	if (cfa < WORD_SIZE || cfa > LARGEST_FRAME)
		return false;
	cfi_rule_init(rule, frame->base, (int32_t)cfa);
	for (register_mask left = frame->saved; left; left &= left - 1)
		cfi_rule_set(rule, register_mask_first(left), CFI_AT_OFFSET,
			     (int32_t)(frame->slots[register_mask_first(left)] - cfa));
	return true;
}

size_t dotnet_unwind_size(struct cursor header)
{
	cursor_take(&header, 2);
	return 4 + 2 * (size_t)cursor_u8(&header);
}

uint32_t dotnet_part_size(const uint32_t *record, struct cursor data)
{
	(void)data;
	return record[1] - record[0];
}

/* Gives it in bytes. */
static int64_t take_operand(struct cursor *data, unsigned operation, unsigned detail,
			    unsigned frame_offset)
{
	switch (operation) {
	case PUSH:
		return 0;
	case ALLOCATE_SMALL:
		return (detail + 1) * WORD_SIZE;
	case ALLOCATE_LARGE:
		return detail ? cursor_u32(data) : cursor_u16(data) * 8U;
	case SET_FRAME_POINTER:
		return frame_offset * 16;
	case SET_FRAME_POINTER_FAR:
		return cursor_u32(data) * 16LL;
	case SAVE:
	case SAVE_VECTOR:
		return cursor_u16(data) * 8;
	case SAVE_FAR:
	case SAVE_VECTOR_FAR:
		return cursor_u32(data);
	default:
		cursor_fail(data);
		return 0;
	}
}

/* The data lists the prologue's steps from its last to its first, each with where it ends. */
bool dotnet_rule_at(struct cfi_rule *rule, struct cursor data, uint32_t offset)
{
	struct frame frame = { .base = REG_SP };
	uint8_t flags = cursor_u8(&data);

	cursor_take(&data, 2);

	uint8_t frame_pointer = cursor_u8(&data);

	if ((flags & 7) != VERSION || flags & IS_CHAINED)
		return false;
	while (cursor_left(&data)) {
		uint8_t end = cursor_u8(&data), code = cursor_u8(&data);
		unsigned operation = code & 15, detail = code >> 4;
		int64_t operand = take_operand(&data, operation, detail, frame_pointer >> 4);

		if (end > offset)
			continue;
		if (operation == PUSH) {
			pop(&frame, detail);
		} else if (operation == ALLOCATE_SMALL || operation == ALLOCATE_LARGE) {
			frame.top += operand;
		} else if (operation == SAVE || operation == SAVE_FAR) {
			save(&frame, detail, frame.bottom + operand);
		} else if (operation == SET_FRAME_POINTER || operation == SET_FRAME_POINTER_FAR) {
			for (size_t i = 0; i < REGISTER_COUNT; i++)
				frame.slots[i] -= operand;
			frame.base = x86_dwarf_number(frame_pointer & 15);
			frame.bottom = frame.top = -operand;
		}
	}
	return !data.failed && make_rule(rule, &frame);
}

/* A tail call's jump goes out of the method, or through memory, or has a prefix to mark it. */
static bool is_way_out(struct cursor code, uint32_t offset, uint32_t size)
{
	uint8_t first = cursor_u8(&code);
	bool is_marked = (first & 0xf8) == 0x48;

	if (is_marked)
		first = cursor_u8(&code);
	if (first == 0xe9)
		return offset + 5 + cursor_u32(&code) >= size;
	if (first != 0xff)
		return first == 0xc3;

	uint8_t operand = cursor_u8(&code);

	return (operand & 0x38) == 0x20 && (is_marked || operand == 0x25);
}

/* Up to the instruction that frees its locals the frame is whole, and only pops follow that. */
bool dotnet_rule_leaving(struct cfi_rule *rule, struct cursor code, uint32_t offset, uint32_t size)
{
	struct frame frame = { .base = REG_SP };

	for (;;) {
		struct cursor rest = code;
		uint8_t first = cursor_u8(&rest), opcode = first == 0x41 ? cursor_u8(&rest) : first;

		if ((opcode & 0xf8) != 0x58)
			break;
		pop(&frame, (opcode & 7) + (first == 0x41 ? 8 : 0));
		code = rest;
	}
	return (frame.top || is_way_out(code, offset, size)) && make_rule(rule, &frame);
}

bool dotnet_guess_in_stub(struct cfi_rule *rule, unsigned attempt)
{
	cfi_rule_init(rule, REG_SP, (int32_t)(attempt + 1) * WORD_SIZE);
	return attempt <= MOST_PUSHED_BY_STUB;
}
