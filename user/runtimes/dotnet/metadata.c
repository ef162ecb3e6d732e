#include "runtimes/dotnet/metadata.h"

#include "base/macros.h"

#define SIGNATURE 0x424a5342
#define LONGEST_HEADER 512
#define MOST_ROWS 0xffffff
#define HAS_EXTRA_WORD 0x40
#define SHORT_NAME 128

/* A column holds a row of one table, which it gives as TO(), or else one of these. */
enum column {
	NO_COLUMN,
	U16,
	U32,
	STRING,
	GUID,
	BLOB,
	/* A row of one of several tables, with a tag in its low bits. */
	ANY_TYPE,
	HAS_CONSTANT,
	HAS_ATTRIBUTE,
	HAS_MARSHAL,
	HAS_SECURITY,
	MEMBER_PARENT,
	HAS_SEMANTICS,
	ANY_METHOD,
	FORWARDED,
	IMPLEMENTATION,
	ATTRIBUTE_TYPE,
	SCOPE,
	ROW,
};

#define TO(table) (ROW + TABLE_##table)
#define IN(table) (1ULL << (table))

static const struct {
	uint8_t tag_bits;
	uint64_t tables;
} choices[ROW] = {
	[ANY_TYPE] = { 2, IN(0x01) | IN(0x02) | IN(0x1b) },
	[HAS_CONSTANT] = { 2, IN(0x04) | IN(0x08) | IN(0x17) },
	[HAS_ATTRIBUTE] = { 5, IN(0x00) | IN(0x01) | IN(0x02) | IN(0x04) | IN(0x06) | IN(0x08) |
				       IN(0x09) | IN(0x0a) | IN(0x0e) | IN(0x11) | IN(0x14) |
				       IN(0x17) | IN(0x1a) | IN(0x1b) | IN(0x20) | IN(0x23) |
				       IN(0x26) | IN(0x27) | IN(0x28) | IN(0x2a) | IN(0x2b) |
				       IN(0x2c) },
	[HAS_MARSHAL] = { 1, IN(0x04) | IN(0x08) },
	[HAS_SECURITY] = { 2, IN(0x02) | IN(0x06) | IN(0x20) },
	[MEMBER_PARENT] = { 3, IN(0x01) | IN(0x02) | IN(0x06) | IN(0x1a) | IN(0x1b) },
	[HAS_SEMANTICS] = { 1, IN(0x14) | IN(0x17) },
	[ANY_METHOD] = { 1, IN(0x06) | IN(0x0a) },
	[FORWARDED] = { 1, IN(0x04) | IN(0x06) },
	[IMPLEMENTATION] = { 2, IN(0x23) | IN(0x26) | IN(0x27) },
	[ATTRIBUTE_TYPE] = { 3, IN(0x06) | IN(0x0a) },
	[SCOPE] = { 2, IN(0x00) | IN(0x01) | IN(0x1a) | IN(0x23) },
};

/* Tables lie end to end, so finding one takes the width of all before it. */
static const uint8_t schema[TABLE_COUNT][DOTNET_MOST_COLUMNS] = {
	[0x00] = { U16, STRING, GUID, GUID, GUID },
	[0x01] = { SCOPE, STRING, STRING },
	[0x02] = { U32, STRING, STRING, ANY_TYPE, TO(FIELD), TO(METHOD) },
	[0x03] = { TO(FIELD) },
	[0x04] = { U16, STRING, BLOB },
	[0x05] = { TO(METHOD) },
	[0x06] = { U32, U16, U16, STRING, BLOB, TO(PARAMETER) },
	[0x07] = { TO(PARAMETER) },
	[0x08] = { U16, U16, STRING },
	[0x09] = { TO(TYPE_DEF), ANY_TYPE },
	[0x0a] = { MEMBER_PARENT, STRING, BLOB },
	[0x0b] = { U16, HAS_CONSTANT, BLOB },
	[0x0c] = { HAS_ATTRIBUTE, ATTRIBUTE_TYPE, BLOB },
	[0x0d] = { HAS_MARSHAL, BLOB },
	[0x0e] = { U16, HAS_SECURITY, BLOB },
	[0x0f] = { U16, U32, TO(TYPE_DEF) },
	[0x10] = { U32, TO(FIELD) },
	[0x11] = { BLOB },
	[0x12] = { TO(TYPE_DEF), TO(EVENT) },
	[0x13] = { TO(EVENT) },
	[0x14] = { U16, STRING, ANY_TYPE },
	[0x15] = { TO(TYPE_DEF), TO(PROPERTY) },
	[0x16] = { TO(PROPERTY) },
	[0x17] = { U16, STRING, BLOB },
	[0x18] = { U16, TO(METHOD), HAS_SEMANTICS },
	[0x19] = { TO(TYPE_DEF), ANY_METHOD, ANY_METHOD },
	[0x1a] = { STRING },
	[0x1b] = { BLOB },
	[0x1c] = { U16, FORWARDED, STRING, TO(MODULE_REF) },
	[0x1d] = { U32, TO(FIELD) },
	[0x1e] = { U32, U32 },
	[0x1f] = { U32 },
	[0x20] = { U32, U16, U16, U16, U16, U32, BLOB, STRING, STRING },
	[0x21] = { U32 },
	[0x22] = { U32, U32, U32 },
	[0x23] = { U16, U16, U16, U16, U32, BLOB, STRING, STRING, BLOB },
	[0x24] = { U32, TO(ASSEMBLY_REF) },
	[0x25] = { U32, U32, U32, TO(ASSEMBLY_REF) },
	[0x26] = { U32, STRING, BLOB },
	[0x27] = { U32, U32, STRING, STRING, IMPLEMENTATION },
	[0x28] = { U32, U32, STRING, IMPLEMENTATION },
	[0x29] = { TO(TYPE_DEF), TO(TYPE_DEF) },
	[0x30] = { BLOB, GUID, BLOB, GUID },
	[0x31] = { TO(DOCUMENT), BLOB },
};

static bool is_wide(const struct dotnet_metadata *metadata, unsigned column)
{
	if (column == U16 || column == U32 || metadata->is_all_wide)
		return column != U16;
	if (column <= BLOB)
		return metadata->wide_heaps >> (column - STRING) & 1;
	if (column >= ROW)
		return metadata->rows[column - ROW] > UINT16_MAX;
	for (uint64_t left = choices[column].tables; left; left &= left - 1)
		if (metadata->rows[__builtin_ctzll(left)] >> (16 - choices[column].tag_bits))
			return true;
	return false;
}

/* Returns the size of a row. */
static size_t measure(const struct dotnet_metadata *metadata, unsigned table,
		      uint8_t widths[DOTNET_MOST_COLUMNS])
{
	size_t size = 0;

	for (size_t i = 0; i < DOTNET_MOST_COLUMNS; i++) {
		widths[i] = !schema[table][i] ? 0 : is_wide(metadata, schema[table][i]) ? 4 : 2;
		size += widths[i];
	}
	return size;
}

/* Reads as much as fits in `out`, and is left of the stream. */
static struct cursor read_part(const struct dotnet_metadata *metadata, struct dotnet_stream stream,
			       uint64_t offset, void *out, size_t size)
{
	size = offset < stream.size ? MIN(size, stream.size - offset) : 0;
	return cursor_over(
		out,
		block_source_read(&metadata->bytes, stream.start + offset, out, size) ? size : 0);
}

static bool open_tables(struct dotnet_metadata *metadata, struct dotnet_stream stream)
{
	uint8_t bytes[LONGEST_HEADER], widths[DOTNET_MOST_COLUMNS];
	struct cursor header = read_part(metadata, stream, 0, bytes, sizeof(bytes));

	cursor_take(&header, 6);
	metadata->wide_heaps = cursor_u8(&header);
	cursor_u8(&header);

	uint64_t present = cursor_u64(&header);

	cursor_u64(&header);
	for (; present; present &= present - 1) {
		uint32_t rows = cursor_u32(&header);

		if (rows > MOST_ROWS)
			return false;
		if (__builtin_ctzll(present) < TABLE_COUNT)
			metadata->rows[__builtin_ctzll(present)] = rows;
	}
	if (metadata->wide_heaps & HAS_EXTRA_WORD)
		cursor_u32(&header);

	uint64_t offset = (uint64_t)(header.at - bytes);

	for (unsigned table = 0; table < TABLE_COUNT; table++) {
		metadata->tables[table] = stream.start + offset;
		offset += metadata->rows[table] * measure(metadata, table, widths);
	}
	return !header.failed && offset <= stream.size;
}

static struct dotnet_stream *stream_named(struct dotnet_metadata *metadata, const char *name,
					  struct dotnet_stream *tables)
{
	return !strcmp(name, "#~") || !strcmp(name, "#-") ? tables
	       : !strcmp(name, "#Strings")		  ? &metadata->strings
	       : !strcmp(name, "#Blob")			  ? &metadata->blobs
	       : !strcmp(name, "#GUID")			  ? &metadata->guids
	       : !strcmp(name, "#Pdb")			  ? &metadata->pdb
							  : NULL;
}

bool dotnet_metadata_open(struct dotnet_metadata *metadata, struct block_source bytes,
			  struct dotnet_stream root)
{
	struct dotnet_stream tables = { 0 };
	uint8_t copy[LONGEST_HEADER];

	*metadata = (struct dotnet_metadata){ .bytes = bytes };

	struct cursor header = read_part(metadata, root, 0, copy, sizeof(copy));

	if (cursor_u32(&header) != SIGNATURE)
		return false;
	cursor_take(&header, 8);
	cursor_take(&header, cursor_u32(&header) + 2ULL);
	for (unsigned left = cursor_u16(&header); left && !header.failed; left--) {
		uint32_t offset = cursor_u32(&header), size = cursor_u32(&header);
		const char *name = cursor_string(&header);
		struct dotnet_stream *stream = stream_named(metadata, name, &tables);

		cursor_take(&header, 3 - strlen(name) % 4);
		if ((uint64_t)offset + size > root.size)
			return false;
		if (stream)
			*stream = (struct dotnet_stream){ root.start + offset, size };
	}
	return !header.failed && open_tables(metadata, tables);
}

bool dotnet_metadata_row(const struct dotnet_metadata *metadata, enum dotnet_table table,
			 uint32_t number, struct dotnet_row *row)
{
	uint8_t widths[DOTNET_MOST_COLUMNS], bytes[4 * DOTNET_MOST_COLUMNS];
	size_t size = measure(metadata, table, widths);
	struct cursor cells = cursor_over(bytes, size);

	if (number - 1 >= metadata->rows[table] ||
	    !block_source_read(&metadata->bytes, metadata->tables[table] + (number - 1) * size,
			       bytes, size))
		return false;
	for (size_t i = 0; i < DOTNET_MOST_COLUMNS; i++)
		row->columns[i] = widths[i] ? (uint32_t)cursor_unsigned(&cells, widths[i]) : 0;
	return true;
}

bool dotnet_metadata_string(const struct dotnet_metadata *metadata, uint32_t index,
			    char out[DOTNET_NAME_SIZE])
{
	for (size_t size = SHORT_NAME; size <= DOTNET_NAME_SIZE; size *= 8) {
		struct cursor text = read_part(metadata, metadata->strings, index, out, size);

		if (memchr(out, 0, cursor_left(&text)))
			return true;
	}
	return false;
}

uint8_t *dotnet_metadata_blob(const struct dotnet_metadata *metadata, uint32_t index, size_t limit,
			      struct cursor *blob)
{
	uint8_t bytes[4];
	struct cursor header = read_part(metadata, metadata->blobs, index, bytes, sizeof(bytes));
	uint32_t size = dotnet_take_unsigned(&header);

	if (header.failed || size > limit)
		return NULL;

	uint8_t *copy = alloc_bytes(size + 1);

	*blob = read_part(metadata, metadata->blobs, index + (uint64_t)(header.at - bytes), copy,
			  size);
	if (cursor_left(blob) == size)
		return copy;
	free(copy);
	return NULL;
}

bool dotnet_metadata_id(const struct dotnet_metadata *metadata, uint8_t id[DOTNET_GUID_SIZE])
{
	struct dotnet_row module;

	if (!dotnet_metadata_row(metadata, TABLE_MODULE, 1, &module))
		return false;

	struct cursor guid = read_part(metadata, metadata->guids,
				       (module.columns[COLUMN_MODULE_ID] - 1ULL) * DOTNET_GUID_SIZE,
				       id, DOTNET_GUID_SIZE);

	return cursor_left(&guid) == DOTNET_GUID_SIZE;
}

uint32_t dotnet_metadata_outer_type(const struct dotnet_metadata *metadata, uint32_t type)
{
	struct dotnet_row row;
	size_t before = COUNT_LEADING(
		metadata->rows[TABLE_NESTED_CLASS], i,
		dotnet_metadata_row(metadata, TABLE_NESTED_CLASS, (uint32_t)i + 1, &row) &&
			row.columns[0] < type);

	return dotnet_metadata_row(metadata, TABLE_NESTED_CLASS, (uint32_t)before + 1, &row) &&
			       row.columns[0] == type
		       ? row.columns[1]
		       : 0;
}

/* The top bits of the first byte say whether it has 7, 14 or 29 bits. */
static uint32_t take_compressed(struct cursor *blob, unsigned *bits)
{
	uint32_t value = cursor_u8(blob);

	*bits = value < 0x80 ? 7 : value < 0xc0 ? 14 : 29;
	if (value >= 0xe0)
		cursor_fail(blob);
	for (unsigned more = *bits / 8; more; more--)
		value = value << 8 | cursor_u8(blob);
	return value & ((1U << *bits) - 1);
}

uint32_t dotnet_take_unsigned(struct cursor *blob)
{
	unsigned bits;

	return take_compressed(blob, &bits);
}

int32_t dotnet_take_signed(struct cursor *blob)
{
	unsigned bits;
	uint32_t rotated = take_compressed(blob, &bits);

	return (int32_t)(rotated >> 1) - (int32_t)((rotated & 1) << (bits - 1));
}
