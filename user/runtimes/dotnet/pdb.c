#include "runtimes/dotnet/pdb.h"

#include <limits.h>
#include <zlib.h>

#include "base/cleanup.h"
#include "base/macros.h"

#define EMBEDDED_SIGNATURE 0x4244504d
#define LARGEST_POINTS MIB
#define LAST_LINE 0x20000000

enum dotnet_pdb_verdict dotnet_pdb_open(struct dotnet_metadata *pdb, struct block_source bytes,
					uint32_t size, const uint8_t id[DOTNET_PDB_ID_SIZE])
{
	uint8_t own[DOTNET_PDB_ID_SIZE];

	if (!dotnet_metadata_open(pdb, bytes, (struct dotnet_stream){ 0, size }) ||
	    pdb->pdb.size < sizeof(own) ||
	    !block_source_read(&pdb->bytes, pdb->pdb.start, own, sizeof(own)))
		return PDB_DAMAGED;
	return memcmp(own, id, sizeof(own)) != 0 ? PDB_OF_OTHER_BUILD : PDB_USABLE;
}

uint8_t *dotnet_pdb_inflate(const struct block_source *bytes, struct dotnet_stream embedded,
			    size_t limit, uint32_t *size)
{
	uint32_t header[2];

	*size = 0;
	if (embedded.size < sizeof(header) ||
	    !block_source_read(bytes, embedded.start, header, sizeof(header)) ||
	    header[0] != EMBEDDED_SIGNATURE)
		return NULL;
	*size = MAX(header[1], embedded.size);
	if (*size > limit)
		return NULL;
	*size = header[1];

	AUTO_FREE uint8_t *packed = alloc_bytes(embedded.size);
	uint8_t *whole = alloc_bytes(*size + 1ULL);
	z_stream stream = { .next_in = packed + sizeof(header),
			    .avail_in = embedded.size - (uint32_t)sizeof(header),
			    .next_out = whole,
			    .avail_out = *size };
	bool is_whole = block_source_read(bytes, embedded.start, packed, embedded.size) &&
			inflateInit2(&stream, -MAX_WBITS) == Z_OK &&
			inflate(&stream, Z_FINISH) == Z_STREAM_END && !stream.avail_out;

	inflateEnd(&stream);
	if (is_whole)
		return whole;
	free(whole);
	return NULL;
}

/* Steps over a point's extent in the source, and moves `*line` to it. Fails if it is hidden. */
static bool take_line(struct cursor *blob, int64_t *line)
{
	uint32_t lines = dotnet_take_unsigned(blob);

	if (!dotnet_take_unsigned(blob) && !lines)
		return false;
	*line = *line ? *line + dotnet_take_signed(blob) : dotnet_take_unsigned(blob);
	dotnet_take_unsigned(blob);
	if (*line < 1 || *line > LAST_LINE)
		cursor_fail(blob);
	return true;
}

bool dotnet_pdb_read_points(const struct dotnet_metadata *pdb, uint32_t method,
			    dotnet_points *points)
{
	struct dotnet_row row;
	struct cursor blob;

	/* An assembly in which no method has a line has no such table. */
	if (!dotnet_metadata_row(pdb, TABLE_METHOD_LINES, method, &row))
		return !pdb->rows[TABLE_METHOD_LINES];
	if (!row.columns[COLUMN_METHOD_LINES_POINTS])
		return true;

	AUTO_FREE uint8_t *bytes = dotnet_metadata_blob(
		pdb, row.columns[COLUMN_METHOD_LINES_POINTS], LARGEST_POINTS, &blob);

	if (!bytes)
		return false;
	/* That is the signature of its local variables. */
	dotnet_take_unsigned(&blob);

	uint32_t document =
		row.columns[COLUMN_METHOD_LINES_DOCUMENT] ?: dotnet_take_unsigned(&blob);
	uint32_t offset = 0;
	int64_t line = 0;

	for (bool is_first = true; cursor_left(&blob); is_first = false) {
		uint32_t step = dotnet_take_unsigned(&blob);

		if (__builtin_add_overflow(offset, step, &offset))
			return false;
		if (!step && !is_first)
			document = dotnet_take_unsigned(&blob);
		else if (take_line(&blob, &line))
			*array_add(points) =
				(struct dotnet_point){ offset, (uint32_t)line, document };
	}
	return !blob.failed;
}

/* A path is a separator, and then the blobs of its parts. */
char *dotnet_pdb_document(const struct dotnet_metadata *pdb, uint32_t document)
{
	struct dotnet_row row;
	struct cursor parts, part;
	AUTO_FREE uint8_t *list = dotnet_metadata_row(pdb, TABLE_DOCUMENT, document, &row)
					  ? dotnet_metadata_blob(pdb, row.columns[0], KIB, &parts)
					  : NULL;
	char path[PATH_MAX], *end = path;

	if (!list)
		return NULL;
	for (char separator = (char)cursor_u8(&parts); cursor_left(&parts);) {
		size_t room = (size_t)(path + sizeof(path) - end);
		AUTO_FREE uint8_t *text =
			dotnet_metadata_blob(pdb, dotnet_take_unsigned(&parts), room, &part);

		if (!text || cursor_left(&part) + 1 >= room)
			return NULL;
		end = mempcpy(end, text, cursor_left(&part));
		if (separator && cursor_left(&parts))
			*end++ = separator;
	}
	*end = '\0';
	return parts.failed || !*path ? NULL : alloc_string(path);
}
