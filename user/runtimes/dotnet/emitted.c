#include "runtimes/dotnet/emitted.h"

#include "base/macros.h"

/* No release describes these. They are alike in 8, 9 and 10, and the header is checked. */
#define ASSEMBLY_IMPORTER 24
#define IMPORTER_DATABASE 16
#define STORED_TABLES 45
#define TABLE_POOLS 1368
#define TABLE_POOL_SIZE 80
#define STRING_POOL 5328
#define BLOB_POOL 5456
#define GUID_POOL 5696
#define POOL_SEGMENT 8
#define MOST_SEGMENTS 64
#define WIDE_TYPE_REF 12

struct database {
	uint64_t unused;
	uint32_t reserved;
	uint8_t major_version, minor_version, wide_heaps, row_bits;
	uint64_t present, sorted;
	uint32_t rows[STORED_TABLES];
	uint32_t extra;
	uint32_t table_count, is_verified;
	struct {
		uint64_t columns;
		uint8_t column_count, key;
		uint16_t row_size;
	} tables[TABLE_TYPE_REF + 1];
};

struct segment {
	uint64_t bytes, next;
	uint32_t capacity, size;
};

/* Each table or heap is a pool, which is a list of segments. It gets 4 GB of made-up addresses. */
static uint64_t start_of(uint64_t pool)
{
	return pool << 32;
}

static bool read_pool(const void *source, uint64_t address, void *out, size_t size)
{
	const struct dotnet_emitted *emitted = source;
	struct segment segment = { .next = emitted->database + (address >> 32) + POOL_SEGMENT };
	uint32_t offset = (uint32_t)address;

	for (unsigned i = 0; segment.next && i < MOST_SEGMENTS; i++, offset -= segment.size) {
		if (!vm_read(emitted->memory, segment.next, &segment, sizeof(segment)))
			return false;
		/* No row, string or blob spans two segments. */
		if (offset < segment.size)
			return vm_read(emitted->memory, segment.bytes + offset,
				       memset(out, 0, size), MIN(size, segment.size - offset));
	}
	return false;
}

bool dotnet_emitted_open(struct dotnet_emitted *emitted, struct vm_memory *memory,
			 uint64_t assembly, struct dotnet_metadata *metadata)
{
	uint64_t importer = vm_read_word(memory, assembly + ASSEMBLY_IMPORTER);
	struct database database;

	*emitted = (struct dotnet_emitted){ memory,
					    vm_read_word(memory, importer + IMPORTER_DATABASE) };
	if (!vm_read(memory, emitted->database, &database, sizeof(database)) ||
	    database.major_version != 2 || database.table_count != STORED_TABLES)
		return false;
	*metadata = (struct dotnet_metadata){
		.bytes = block_source_of(NULL, read_pool, emitted),
		.strings = { start_of(STRING_POOL), UINT32_MAX },
		.blobs = { start_of(BLOB_POOL), UINT32_MAX },
		.guids = { start_of(GUID_POOL), UINT32_MAX },
		/* All indexes are widened at once, when the first has outgrown two bytes. */
		.is_all_wide = database.tables[TABLE_TYPE_REF].row_size == WIDE_TYPE_REF,
	};
	for (size_t i = 0; i < STORED_TABLES; i++) {
		metadata->rows[i] = database.rows[i];
		metadata->tables[i] = start_of(TABLE_POOLS + i * TABLE_POOL_SIZE);
	}
	return true;
}
