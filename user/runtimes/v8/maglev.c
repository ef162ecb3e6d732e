#include "runtimes/v8/maglev.h"

#include "base/cleanup.h"
#include "base/cursor.h"

#define MOST_SAFEPOINTS 16384
/* In an InstructionStream. */
#define RELOCATIONS 16
/* Each of a deoptimisation's four relocations has a tag, a distance from the last, and a value. */
#define DEOPT_RELOCATIONS_SIZE 21
#define LONG_TAG 3
#define NEXT_KIND 4

typedef ARRAY(struct v8_position) position_array;

/* Their kinds' numbers differ between versions, but always follow one another. */
static bool take_relocation(struct cursor *in, uint8_t tag, size_t size, int32_t *value)
{
	bool is_next = cursor_u8(in) == tag && !cursor_u8(in);

	*value = (int32_t)cursor_signed(in, size);
	return is_next && !in->failed;
}

/* V8 writes relocations from the end of their array down. The result is by number. */
static position_array read_deopts(struct v8_heap *heap, const struct v8_code_object *code)
{
	uint64_t header = code->start - heap->layout->code_header;
	CLEANUP(v8_bytes_deinit)
	struct v8_bytes bytes =
		v8_read_bytes(heap, vm_read_word(heap->memory, header + RELOCATIONS));
	position_array deopts = { 0 };

	for (size_t i = 0; i < bytes.size / 2; i++) {
		uint8_t first = bytes.data[i];

		bytes.data[i] = bytes.data[bytes.size - 1 - i];
		bytes.data[bytes.size - 1 - i] = first;
	}
	for (size_t at = 0; at + DEOPT_RELOCATIONS_SIZE <= bytes.size; at++) {
		struct cursor in = cursor_over(bytes.data + at, DEOPT_RELOCATIONS_SIZE);
		uint8_t tag = (uint8_t)cursor_u16(&in);
		struct v8_position position = { .in_script = (int32_t)cursor_u32(&in) };
		int32_t reason, number;

		if (tag % NEXT_KIND == LONG_TAG &&
		    take_relocation(&in, tag + NEXT_KIND, 4, &position.inlining) &&
		    take_relocation(&in, tag + 2 * NEXT_KIND, 1, &reason) &&
		    take_relocation(&in, tag + 3 * NEXT_KIND, 4, &number) &&
		    (size_t)number == deopts.count)
			*array_add(&deopts) = position;
	}
	return deopts;
}

/* It takes as few bytes as the largest of its column needs. */
static uint64_t take_number(struct cursor *in, size_t size)
{
	uint64_t number = 0;

	for (size_t i = 0; i < size; i++)
		number |= (uint64_t)cursor_u8(in) << 8 * i;
	return number;
}

static void add_range(struct v8_positions *positions, uint64_t offset, struct v8_position position)
{
	*array_add(&positions->sorted) =
		(struct v8_position_range){ .offset = (uint32_t)offset, .position = position };
}

struct v8_positions v8_maglev_read_calls(struct v8_heap *heap, const struct v8_code_object *code)
{
	const struct v8_position unknown = { .in_script = V8_NOWHERE, .inlining = INT32_MAX };
	uint64_t table = code->start + code->size;
	struct v8_positions positions = { 0 };
	struct {
		uint32_t stack_slots, count, sizes, tagged_slots;
	} head;

	if (!vm_read(heap->memory, table, &head, sizeof(head)) || !(head.sizes & 1) ||
	    head.count > MOST_SAFEPOINTS)
		return positions;

	/* An entry has a return address, a number plus one, another address, and what is spilt. */
	size_t pc_size = head.sizes >> 4 & 7, number_size = head.sizes >> 7 & 7;
	size_t rest = pc_size + 1 + (head.sizes >> 1 & 7);
	size_t size = head.count * (pc_size + number_size + rest);
	AUTO_FREE uint8_t *entries = vm_read_copy(heap->memory, table + sizeof(head), size);
	struct cursor in = cursor_over(entries ?: (const uint8_t *)"", entries ? size : 0);
	position_array deopts = read_deopts(heap, code);

	add_range(&positions, 0, unknown);
	for (uint64_t last = 0; cursor_left(&in) && !in.failed; cursor_take(&in, rest)) {
		uint64_t pc = take_number(&in, pc_size);
		uint64_t number = take_number(&in, number_size) - 1;

		if (pc <= last + 1 || pc > code->size || number >= deopts.count)
			continue;
		/* A caller is looked up at the byte before its return address. */
		add_range(&positions, pc - 1, deopts.items[number]);
		add_range(&positions, pc, unknown);
		last = pc;
	}
	array_free(&deopts);
	return positions;
}
