#include "runtimes/dotnet/unwind_info.h"

#include "base/macros.h"

#define INSTRUCTION_SIZE 4
#define LENGTH_MASK 0x3ffff
#define HAS_ONE_EPILOGUE (1U << 21)
#define LARGEST_FRAME (1 << 30)
#define FIRST_SAVED 19

enum {
	CODE_ALLOCATE_LARGE = 0xe0,
	CODE_SET_FRAME_POINTER,
	CODE_ADD_FRAME_POINTER,
	CODE_NOP,
	CODE_END,
	CODE_END_OF_OWN, /* what follows is the prologue of the part that this continues */
	CODE_SAVE_NEXT,
	CODE_SIGN = 0xfc,
};

const struct dotnet_machine dotnet_machine = { .record_words = 2,
					       .lock_growth = 8,
					       .describes_epilogues = true };

struct header {
	uint32_t instructions;
	uint32_t epilogues; /* with `has_one_epilogue`, where its codes start */
	uint32_t code_words;
	bool has_one_epilogue;
};

/* Distances are from `base`, upwards. */
struct frame {
	unsigned base;
	int64_t top;
	int64_t slots[2]; /* of the frame pointer and the link register */
	bool is_saved[2];
};

static struct header take_header(struct cursor *data)
{
	uint32_t word = cursor_u32(data);
	struct header header = { word & LENGTH_MASK, word >> 22 & 31, word >> 27,
				 word & HAS_ONE_EPILOGUE };

	if (!header.epilogues && !header.code_words) {
		header.epilogues = cursor_u16(data);
		header.code_words = cursor_u16(data) & 0xff;
	}
	return header;
}

size_t dotnet_unwind_size(struct cursor header)
{
	const uint8_t *start = header.at;
	struct header counts = take_header(&header);

	return (size_t)(header.at - start) +
	       sizeof(uint32_t) *
		       (counts.code_words + (counts.has_one_epilogue ? 0 : counts.epilogues));
}

uint32_t dotnet_part_size(const uint32_t *record, struct cursor data)
{
	(void)record;
	return take_header(&data).instructions * INSTRUCTION_SIZE;
}

/* A code stands for one instruction. Its first byte is given in the top of the result. */
static uint32_t take_code(struct cursor *codes)
{
	uint32_t first = cursor_u8(codes), code = first << 24;
	unsigned more = first == CODE_ALLOCATE_LARGE ? 3
						     : (first >= 0xc0 && first < 0xe0) ||
							       first == CODE_ADD_FRAME_POINTER;

	for (unsigned i = 0; i < more; i++)
		code |= (uint32_t)cursor_u8(codes) << (16 - 8 * i);
	return codes->failed ? (uint32_t)CODE_END << 24 : code;
}

static uint32_t count_instructions(struct cursor codes)
{
	uint32_t count = 0;

	for (unsigned first;
	     (first = take_code(&codes) >> 24) != CODE_END && first != CODE_END_OF_OWN;)
		count++;
	return count;
}

static void save(struct frame *frame, unsigned number, uint32_t words)
{
	if (number != REG_FP && number != REG_LR)
		return;
	frame->slots[number - REG_FP] = frame->top + words * WORD_SIZE;
	frame->is_saved[number - REG_FP] = true;
}

static void save_pair(struct frame *frame, unsigned first, unsigned second, uint32_t words)
{
	save(frame, first, words);
	save(frame, second, words + 1);
}

/* For the codes of two bytes that save registers. Returns the words that it also allocated. */
static uint32_t undo_save(struct frame *frame, uint32_t code)
{
	uint32_t number = FIRST_SAVED + (code >> 6 & 15), words = code & 63;

	if (code >> 10 == 0x32)
		save_pair(frame, number, number + 1, words);
	else if (code >> 10 == 0x33)
		save_pair(frame, number, number + 1, 0);
	else if (code >> 10 == 0x34)
		save(frame, number, words);
	else if (code >> 9 == 0x6a)
		save(frame, FIRST_SAVED + (code >> 5 & 15), 0);
	else if (code >> 9 == 0x6b)
		save(frame, REG_LR, words + 1);
	if (code >> 10 == 0x33 || code >> 9 == 0x6d)
		return words + 1;
	return code >> 9 == 0x6a || code >> 8 == 0xde ? (code & 31) + 1 : 0;
}

static bool undo(struct frame *frame, uint32_t code)
{
	uint32_t first = code >> 24, words = 0;

	if (first < 0x20) {
		words = 2 * first;
	} else if (first < 0x40) {
		words = first & 31;
	} else if (first < 0xc0) {
		save_pair(frame, REG_FP, REG_LR, first < 0x80 ? first & 63 : 0);
		words = first < 0x80 ? 0 : (first & 63) + 1;
	} else if (first < 0xc8) {
		words = 2 * (code >> 16 & 0x7ff);
	} else if (first < 0xdf) {
		words = undo_save(frame, code >> 16);
	} else if (first == CODE_ALLOCATE_LARGE) {
		words = 2 * (code & 0xffffff);
	} else if (first == CODE_SET_FRAME_POINTER || first == CODE_ADD_FRAME_POINTER) {
		*frame = (struct frame){ REG_FP, -(int64_t)(code >> 16 & 0xff) * WORD_SIZE };
	} else {
		return first == CODE_NOP || first == CODE_END_OF_OWN || first == CODE_SAVE_NEXT ||
		       first == CODE_SIGN;
	}
	frame->top += (int64_t)words * WORD_SIZE;
	return true;
}

static bool make_rule(struct cfi_rule *rule, struct cursor codes, uint32_t skipped)
{
	struct frame frame = { .base = REG_SP };

	for (uint32_t code, i = 0; (code = take_code(&codes)) >> 24 != CODE_END; i++)
		if (i >= skipped && !undo(&frame, code))
			return false;
	if (frame.top < 0 || frame.top > LARGEST_FRAME)
		return false;
	cfi_rule_init_entry(rule);
	rule->cfa.base = (uint8_t)frame.base;
	rule->cfa.offset = (int32_t)frame.top;
	if (frame.top)
		cfi_rule_forget_callee_saved(rule);
	if (frame.is_saved[0])
		cfi_rule_set(rule, REG_FP, CFI_AT_OFFSET, (int32_t)(frame.slots[0] - frame.top));
	else if (frame.top)
		cfi_rule_set(rule, REG_FP, CFI_SAME_VALUE, 0);
	if (frame.is_saved[1])
		cfi_rule_set(rule, REG_PC, CFI_AT_OFFSET, (int32_t)(frame.slots[1] - frame.top));
	return true;
}

/* A prologue's codes go from its last instruction to its first, and an epilogue's the other way. */
bool dotnet_rule_at(struct cfi_rule *rule, struct cursor data, uint32_t offset)
{
	struct header header = take_header(&data);
	struct cursor codes = data;
	uint32_t at = offset / INSTRUCTION_SIZE;

	if (!cursor_take(&codes, header.has_one_epilogue ? 0 : header.epilogues * sizeof(uint32_t)))
		return false;

	uint32_t prologue = count_instructions(codes);
	uint32_t scopes = header.has_one_epilogue ? 1 : header.epilogues;

	for (uint32_t i = 0; at >= prologue && i < scopes; i++) {
		uint32_t scope =
			header.has_one_epilogue ? header.epilogues << 22 : cursor_u32(&data);
		struct cursor own = codes;

		cursor_take(&own, scope >> 22);

		/* The last instruction, which leaves, has the code that ends the list. */
		uint32_t length = count_instructions(own) + 1;
		uint32_t start = header.has_one_epilogue ? header.instructions - length
							 : scope & LENGTH_MASK;

		if (at - start < length)
			return make_rule(rule, own, at - start);
	}
	return make_rule(rule, codes, at < prologue ? prologue - at : 0);
}

bool dotnet_rule_leaving(struct cfi_rule *rule, struct cursor code, uint32_t offset, uint32_t size)
{
	(void)rule, (void)code, (void)offset, (void)size;
	return false;
}

bool dotnet_guess_in_stub(struct cfi_rule *rule, unsigned attempt)
{
	cfi_rule_init_entry(rule);
	return !attempt;
}
