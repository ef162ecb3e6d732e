#include "runtimes/v8/positions.h"

#include "base/cleanup.h"
#include "base/cursor.h"

/* The first four bytecodes widen the operands of the next. */
#define PREFIXES 4

struct v8_position v8_position_unpack(uint64_t packed)
{
	bool is_external = packed & 1; /* a line of V8's own source */

	return (struct v8_position){
		.in_script = is_external ? V8_NOWHERE : (int32_t)(packed >> 1 & 0x3fffffff) - 1,
		.inlining = (int32_t)(packed >> 31 & 0xffff) - 1,
	};
}

static void add_range(struct v8_positions *positions, uint32_t offset, struct v8_position position)
{
	size_t count = positions->sorted.count;
	struct v8_position_range *last = count ? &positions->sorted.items[count - 1] : NULL;

	if (last && last->offset == offset)
		last->position = position;
	else if (!last || memcmp(&last->position, &position, sizeof(position)) != 0)
		*array_add(&positions->sorted) =
			(struct v8_position_range){ .offset = offset, .position = position };
}

/* `*entry` gets the position that the table has for the function's entry, if any. */
static struct v8_positions read_table(struct v8_heap *heap, uint64_t table, uint32_t code_size,
				      int32_t *entry)
{
	CLEANUP(v8_bytes_deinit) struct v8_bytes bytes = v8_read_bytes(heap, table);
	struct v8_positions positions = { 0 };
	uint64_t next = 0, packed = 0; /* offsets start at -1, for the function's entry */

	if (!bytes.size)
		return positions;
	for (struct cursor in = cursor_over(bytes.data, bytes.size); cursor_left(&in);) {
		uint64_t step = cursor_uleb(&in), zigzag = cursor_uleb(&in);

		next += step >> (heap->layout->has_wide_position_flags ? 2 : 1);
		packed += zigzag >> 1 ^ -(zigzag & 1);
		if (in.failed || next > code_size + 1ULL) {
			v8_positions_deinit(&positions);
			break;
		}
		if (!next)
			*entry = v8_position_unpack(packed).in_script;
		add_range(&positions, next ? (uint32_t)next - 1 : 0, v8_position_unpack(packed));
	}
	return positions;
}

struct v8_positions v8_positions_read(struct v8_heap *heap, uint64_t table, uint32_t code_size)
{
	int32_t unused;

	return read_table(heap, table, code_size, &unused);
}

struct v8_positions v8_positions_read_bytecode(struct v8_heap *heap,
					       const struct v8_object *bytecode, int32_t start)
{
	int32_t entry = V8_NOWHERE;
	struct v8_positions positions =
		read_table(heap, v8_field(bytecode, heap->layout->bytecode_positions),
			   (uint32_t)v8_smi_field(bytecode, V8_ARRAY_LENGTH), &entry);

	if (entry != start)
		v8_positions_deinit(&positions);
	return positions;
}

/* Returns the length of the bytecode at `offset`, with its prefix; 0 if it is none. */
static size_t measure_bytecode(const struct v8_bytes *code, size_t offset,
			       const struct v8_bytecode_sizes *sizes)
{
	uint8_t first = code->data[offset];

	if (first >= PREFIXES)
		return sizes->by_width[0][first];
	return offset + 1 < code->size ? 1 + sizes->by_width[1 + first % 2][code->data[offset + 1]]
				       : 0;
}

struct v8_positions v8_positions_read_baseline(struct v8_heap *heap, uint64_t lengths,
					       const struct v8_object *bytecode, int32_t start,
					       const struct v8_bytecode_sizes *sizes)
{
	CLEANUP(v8_bytes_deinit) struct v8_bytes table = v8_read_bytes(heap, lengths);
	CLEANUP(v8_bytes_deinit)
	struct v8_bytes code = v8_read_contents(heap, bytecode, heap->layout->bytecode_data);
	CLEANUP(v8_positions_deinit)
	struct v8_positions by_bytecode = v8_positions_read_bytecode(heap, bytecode, start);
	struct v8_positions positions = { 0 };

	if (!table.size || !sizes->count)
		return positions;

	struct cursor in = cursor_over(table.data, table.size);
	uint64_t offset = cursor_uleb(&in); /* the prologue's length */
	size_t at = 0;

	for (size_t size = 1; size && at < code.size && offset <= INT32_MAX; at += size) {
		add_range(&positions, (uint32_t)offset,
			  v8_positions_find(&by_bytecode, (uint32_t)at));
		offset += (uint32_t)cursor_uleb(&in);
		size = measure_bytecode(&code, at, sizes);
	}
	/* The two must end together, or they are not of the same function. */
	if (at != code.size || in.failed || cursor_left(&in))
		v8_positions_deinit(&positions);
	return positions;
}

void v8_positions_audit(struct v8_heap *heap, enum v8_subject subject,
			const struct v8_positions *positions, const struct v8_object *bytecode)
{
	uint64_t table = v8_field(bytecode, heap->layout->bytecode_positions);
	struct v8_object unused;

	if (positions->sorted.count ||
	    (table && !v8_read_typed(heap, table, heap->layout->types.oddball, &unused)))
		v8_audit_count(&heap->audit, subject, positions->sorted.count);
}

void v8_positions_deinit(struct v8_positions *positions)
{
	array_free(&positions->sorted);
}

struct v8_position v8_positions_find(const struct v8_positions *positions, uint32_t offset)
{
	size_t before = COUNT_LEADING(positions->sorted.count, i,
				      positions->sorted.items[i].offset <= offset);

	if (before)
		return positions->sorted.items[before - 1].position;
	return (struct v8_position){ .in_script = V8_NOWHERE, .inlining = V8_NOWHERE };
}
