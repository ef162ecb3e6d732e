#include "sourcemap/segments.h"

#include "base/cursor.h"

#define BLOCK_SEGMENTS 32

/* The fields of an encoded segment. */
enum {
	COLUMN,
	SOURCE,
	ORIGINAL_LINE,
	ORIGINAL_COLUMN,
	NAME,
	FIELD_COUNT
};

struct segment_block {
	struct segment first;
	uint32_t offset; /* of the packed segments that follow it */
};

static int digit_value(uint8_t digit)
{
	switch (digit) {
	case 'A' ... 'Z':
		return digit - 'A';
	case 'a' ... 'z':
		return digit - 'a' + 26;
	case '0' ... '9':
		return digit - '0' + 52;
	case '+':
		return 62;
	case '/':
		return 63;
	default:
		return -1;
	}
}

/* Five bits to a digit, lowest first, and the sign in the lowest bit. At most 32 bits are set. */
static int64_t read_vlq(struct cursor *text)
{
	uint64_t value = 0;

	for (unsigned shift = 0;; shift = MIN(shift + 5, 35)) {
		int digit = digit_value(cursor_u8(text));

		value |= (uint64_t)(digit & 31) << shift;
		if (digit < 0 || value > UINT32_MAX) {
			cursor_fail(text);
			return 0;
		}
		if (!(digit & 32))
			return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
	}
}

/* Adds a segment's differences to `fields`. Returns how many it has, or 0 if it is invalid. */
static int read_fields(struct cursor *text, const struct segment_section *section, int64_t *fields)
{
	const int64_t bounds[FIELD_COUNT] = { [COLUMN] = INT32_MAX + 1LL,
					      [SOURCE] = section->source_count,
					      [ORIGINAL_LINE] = INT32_MAX + 1LL,
					      [ORIGINAL_COLUMN] = INT32_MAX + 1LL,
					      [NAME] = section->name_count };
	int count = 0;

	for (; cursor_left(text) && *text->at != ',' && *text->at != ';'; count++) {
		if (count == FIELD_COUNT)
			return 0;
		fields[count] += read_vlq(text);
		if (text->failed || fields[count] < 0 || fields[count] >= bounds[count])
			return 0;
	}
	return count == 1 || count > ORIGINAL_COLUMN ? count : 0;
}

static struct segment make_segment(const struct segment_section *section, uint32_t line,
				   const int64_t *fields, int count)
{
	return (struct segment){
		.generated.line = section->offset.line + line,
		.generated.column = (line ? 0 : section->offset.column) + (uint32_t)fields[COLUMN],
		.original.line = (uint32_t)fields[ORIGINAL_LINE],
		.original.column = (uint32_t)fields[ORIGINAL_COLUMN],
		.source = count > SOURCE ? section->first_source + (uint32_t)fields[SOURCE]
					 : SEGMENT_NONE,
		.name = count > NAME ? section->first_name + (uint32_t)fields[NAME] : SEGMENT_NONE,
	};
}

static int compare_segments(const void *a, const void *b)
{
	return segment_compare_positions(((const struct segment *)a)->generated,
					 ((const struct segment *)b)->generated);
}

/* Starts with an unmapped segment, which ends the last range of the section before. */
static bool start_section(struct segment_list *list, struct sourcemap_position offset,
			  struct error *error)
{
	struct segment start = { .generated = offset,
				 .source = SEGMENT_NONE,
				 .name = SEGMENT_NONE };
	size_t count = list->segments.count;

	if (count && compare_segments(&start, &list->segments.items[count - 1]) < 0)
		return error_fail(error, "the source map's sections overlap; build it again");
	*array_add(&list->segments) = start;
	return true;
}

bool segment_list_decode(struct segment_list *list, const char *mappings, size_t size,
			 const struct segment_section *section, struct error *error)
{
	if (!start_section(list, section->offset, error))
		return false;

	struct cursor text = cursor_over(mappings, size);
	int64_t fields[FIELD_COUNT] = { 0 };
	size_t first = list->segments.count;
	bool is_sorted = true;
	uint32_t line = 0;

	while (cursor_left(&text)) {
		if (*text.at == ';' || *text.at == ',') {
			if (cursor_u8(&text) == ';') {
				line++;
				fields[COLUMN] = 0;
			}
			continue;
		}

		int64_t previous = fields[COLUMN];
		int count = read_fields(&text, section, fields);

		if (!count)
			return error_fail(error,
					  "the source map has an invalid mapping for line %u; "
					  "build it again",
					  section->offset.line + line + 1);
		if (list->segments.count > SEGMENTS_MAX)
			return error_fail(error,
					  "the source map has over %d mappings; split the bundle",
					  SEGMENTS_MAX);
		is_sorted &= fields[COLUMN] >= previous;
		*array_add(&list->segments) = make_segment(section, line, fields, count);
	}
	if (!is_sorted)
		qsort(list->segments.items + first, list->segments.count - first,
		      sizeof(struct segment), compare_segments);
	return true;
}

/* A segment as the numbers that are packed. */
union words {
	struct segment segment;
	uint32_t at[sizeof(struct segment) / sizeof(uint32_t)];
};

/* The most that pack() writes. */
#define MAX_PACKED (1 + 5 * sizeof(struct segment) / sizeof(uint32_t))

/* Writes a bit for each number that differs, then each difference as a signed LEB128. */
static size_t pack(uint8_t *out, union words previous, union words next)
{
	size_t size = 1;

	*out = 0;
	for (size_t i = 0; i < ARRAY_SIZE(next.at); i++) {
		int32_t difference = (int32_t)(next.at[i] - previous.at[i]);

		if (!difference)
			continue;
		*out |= 1 << i;
		for (; difference < -64 || difference > 63; difference >>= 7)
			out[size++] = (uint8_t)(difference | 0x80);
		out[size++] = difference & 0x7f;
	}
	return size;
}

static struct segment unpack(struct cursor *bytes, union words words)
{
	uint8_t changed = cursor_u8(bytes);

	for (size_t i = 0; i < ARRAY_SIZE(words.at); i++)
		if (changed & 1 << i)
			words.at[i] += (uint32_t)cursor_sleb(bytes);
	return words.segment;
}

void segment_table_init(struct segment_table *table, const struct segment_list *list)
{
	const struct segment *segments = list->segments.items;
	size_t count = list->segments.count, capacity = 0;

	*table = (struct segment_table){
		.block_count = ALIGN_UP(count, BLOCK_SEGMENTS) / BLOCK_SEGMENTS,
	};
	table->blocks = alloc_zeroed(table->block_count, sizeof(*table->blocks));
	for (size_t i = 0; i < count; i++) {
		table->bytes = array_grow(table->bytes, &capacity, table->size + MAX_PACKED, 1);
		if (i % BLOCK_SEGMENTS)
			table->size += pack(table->bytes + table->size,
					    (union words){ .segment = segments[i - 1] },
					    (union words){ .segment = segments[i] });
		else
			table->blocks[i / BLOCK_SEGMENTS] = (struct segment_block){
				.first = segments[i],
				.offset = (uint32_t)table->size,
			};
	}
	table->bytes = alloc_resize(table->bytes, table->size + 1, 1);
}

void segment_table_deinit(struct segment_table *table)
{
	free(table->blocks);
	free(table->bytes);
}

size_t segment_table_footprint(const struct segment_table *table)
{
	return table->block_count * sizeof(*table->blocks) + table->size;
}

bool segment_table_find(const struct segment_table *table, struct sourcemap_position position,
			struct segment *found)
{
	size_t before = COUNT_LEADING(
		table->block_count, i,
		segment_compare_positions(table->blocks[i].first.generated, position) <= 0);

	if (!before)
		return false;

	const struct segment_block *block = &table->blocks[before - 1];
	size_t end = before < table->block_count ? block[1].offset : table->size;
	struct cursor bytes = cursor_over(table->bytes + block->offset, end - block->offset);

	for (*found = block->first; cursor_left(&bytes);) {
		struct segment next = unpack(&bytes, (union words){ .segment = *found });

		if (segment_compare_positions(next.generated, position) > 0)
			break;
		*found = next;
	}
	return true;
}
