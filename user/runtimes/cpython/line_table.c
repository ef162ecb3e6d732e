#include "runtimes/cpython/line_table.h"

#define MOST_LINES (256 * 1024)

/* From 3.11, an entry starts with a byte that has its top bit set, its form and its length. */
#define STARTS_ENTRY 0x80

enum form {
	FORM_SAME_LINE = 10, /* as are all below it. The next two go on by one line, and by two */
	FORM_NO_COLUMNS = 13,
	FORM_LONG,
	FORM_NO_LINE,
};

static void add_line(struct vm_lines *table, uint32_t offset, uint32_t number)
{
	if (table->sorted.count && table->sorted.items[table->sorted.count - 1].offset == offset)
		table->sorted.count--;

	size_t count = table->sorted.count;

	if (count <= MOST_LINES && (!count || table->sorted.items[count - 1].number != number))
		*array_add(&table->sorted) = (struct vm_line_start){
			.offset = offset,
			.number = count < MOST_LINES && number <= INT32_MAX ? number : 0,
		};
}

/* 3.9: how far to go on, in bytes and in lines, to where the next line starts. */
static void decode_starts(struct vm_lines *table, struct cursor bytes, uint32_t line)
{
	add_line(table, 0, line);
	for (uint32_t offset = 0; cursor_left(&bytes) >= 2;) {
		offset += cursor_u8(&bytes);
		line += (uint32_t)cursor_signed(&bytes, 1);
		add_line(table, offset, line);
	}
}

/* 3.10: the length of a range, and how far its line is from the last. */
static void decode_ranges(struct vm_lines *table, struct cursor bytes, uint32_t line)
{
	for (uint32_t offset = 0; cursor_left(&bytes) >= 2;) {
		uint8_t length = cursor_u8(&bytes);
		int64_t change = cursor_signed(&bytes, 1);

		line += change == INT8_MIN ? 0 : (uint32_t)change;
		add_line(table, offset, change == INT8_MIN ? 0 : line);
		offset += length;
	}
}

/* Six bits to a byte, the lowest first. The lowest of all is the sign. */
static uint32_t read_change(struct cursor *bytes)
{
	uint32_t value = 0;

	for (unsigned shift = 0; shift < 32; shift += 6) {
		uint8_t byte = cursor_u8(bytes);

		value |= (byte & 63u) << shift;
		if (!(byte & 64))
			break;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

static void decode_locations(struct vm_lines *table, struct cursor bytes, uint32_t line)
{
	for (uint32_t offset = 0; cursor_left(&bytes);) {
		uint8_t head = cursor_u8(&bytes), form = head >> 3 & 15;

		/* The rest are columns. */
		if (!(head & STARTS_ENTRY))
			continue;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			line += read_change(&bytes);
		else if (form > FORM_SAME_LINE && form < FORM_NO_COLUMNS)
			line += form - FORM_SAME_LINE;
		add_line(table, offset, form == FORM_NO_LINE ? 0 : line);
		offset += 2 * ((head & 7) + 1);
	}
}

void cpython_line_table_decode(struct vm_lines *table, struct cursor bytes, unsigned minor,
			       uint32_t first_line)
{
	if (minor == 9)
		decode_starts(table, bytes, first_line);
	else if (minor == 10)
		decode_ranges(table, bytes, first_line);
	else
		decode_locations(table, bytes, first_line);
}
