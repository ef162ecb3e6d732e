/* .NET's formats. The input is tried as an assembly, a PDB, the JIT's record and a descriptor. */
#include "fuzz/fuzz.h"
#include "runtimes/dotnet/debug_info.h"
#include "runtimes/dotnet/layout.h"
#include "runtimes/dotnet/pdb.h"

#define MOST_ROWS 8

static bool read_input(const void *source, uint64_t offset, void *out, size_t size)
{
	struct cursor input = *(const struct cursor *)source;

	cursor_take(&input, offset);
	cursor_copy(&input, out, size);
	return !input.failed;
}

static void read_tables(const struct dotnet_metadata *metadata)
{
	char name[DOTNET_NAME_SIZE];
	uint8_t id[DOTNET_GUID_SIZE];
	struct dotnet_row row;
	struct cursor blob;

	dotnet_metadata_id(metadata, id);
	for (unsigned table = 0; table < TABLE_COUNT; table++) {
		for (uint32_t i = 1; i < MOST_ROWS && dotnet_metadata_row(metadata, table, i, &row);
		     i++) {
			dotnet_metadata_outer_type(metadata, i);
			if (dotnet_metadata_string(metadata, row.columns[COLUMN_METHOD_NAME], name))
				CHECK(strlen(name) < sizeof(name));
			free(dotnet_metadata_blob(metadata, row.columns[COLUMN_METHOD_SIGNATURE],
						  KIB, &blob));
		}
	}
}

static void read_pdb(struct cursor input, const uint8_t *id)
{
	struct dotnet_metadata pdb;

	if (dotnet_pdb_open(&pdb, block_source_of(NULL, read_input, &input),
			    (uint32_t)cursor_left(&input), id) == PDB_DAMAGED)
		return;
	for (uint32_t i = 0; i < MOST_ROWS; i++) {
		dotnet_points points = { 0 };

		if (dotnet_pdb_read_points(&pdb, i, &points))
			for (EACH(point, &points))
				CHECK(point->line &&
				      (point == points.items || point->offset > point[-1].offset));
		array_free(&points);
		free(dotnet_pdb_document(&pdb, i));
	}
}

static void read_assembly(struct block_source bytes)
{
	struct dotnet_pdb_reference reference;
	struct dotnet_metadata metadata;
	struct dotnet_image image;
	uint32_t size;

	if (!dotnet_image_open(&image, bytes, 0, &metadata))
		return;
	read_tables(&metadata);
	if (!dotnet_image_find_pdb(&image, &reference))
		return;
	CHECK(strlen(reference.path) < sizeof(reference.path));

	AUTO_FREE uint8_t *pdb = dotnet_pdb_inflate(&bytes, reference.embedded, MIB, &size);

	if (pdb)
		read_pdb(cursor_over(pdb, size), reference.id);
}

static void read_debug_info(struct dotnet_debug_source source)
{
	CLEANUP(dotnet_debug_info_deinit) struct dotnet_debug_info info;

	dotnet_debug_info_read(&info, source, true);
	for (EACH(place, &info.places))
		CHECK(place->inlinee < MAX(info.inlinees.count, 1));
	for (size_t i = 1; i < info.inlinees.count; i++)
		CHECK(info.inlinees.items[i].caller < i);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	struct block_source bytes = block_source_of(NULL, read_input, &input);
	AUTO_FREE char *text = alloc_printf("%.*s", (int)size, (const char *)data);
	struct dotnet_layout layout;
	uint32_t globals[2];
	struct error error;

	read_assembly(bytes);
	read_pdb(input, (uint8_t[DOTNET_PDB_ID_SIZE]){ 0 });
	for (unsigned form = 0; form < 4; form++)
		read_debug_info((struct dotnet_debug_source){ &bytes, 0, form & 1, form & 2 });
	dotnet_layout_describe(&layout, text, globals, &error);
	return 0;
}
