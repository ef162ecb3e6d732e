#include "runtimes/ruby/symbols.h"

#include "base/cleanup.h"
#include "runtimes/ruby/heap.h"

/* An operator's ID is its serial number, and is below this. Any other has a scope in 4 low bits. */
#define FIRST_SCOPED_ID 256
#define SCOPE_BITS 4
#define CHUNK_IDS 512
#define FEWEST_IDS 512
#define MOST_IDS (1 << 28)
#define LARGEST_DATA (16 * MIB)

/* The start of ruby_global_symbols. */
struct symbol_table {
	uint32_t count;
	uint32_t padding;
	uint64_t by_name;
	uint64_t chunks; /* an array of arrays, which have a string and a symbol for each ID */
};

static char *find_name(struct ruby_process *ruby, uint64_t chunks, uint64_t serial)
{
	uint64_t chunk = ruby_heap_item(ruby, chunks, serial / CHUNK_IDS);

	return ruby_heap_string(ruby, ruby_heap_item(ruby, chunk, serial % CHUNK_IDS * 2));
}

static bool is_table(struct ruby_process *ruby, const struct symbol_table *table)
{
	if (table->count < FEWEST_IDS || table->count > MOST_IDS || table->padding ||
	    table->by_name < SAMPLE_PAGE || table->chunks < SAMPLE_PAGE)
		return false;

	AUTO_FREE char *plus = find_name(ruby, table->chunks, '+');

	return plus && !strcmp(plus, "+");
}

/* No build exports the table. */
static uint64_t find_table(struct ruby_process *ruby)
{
	struct elf_extent data = ruby->vm.module->file->variables;
	uint64_t start = ALIGN_UP(data.address, WORD_SIZE), size = MIN(data.size, LARGEST_DATA);
	AUTO_FREE uint8_t *bytes = vm_read_copy(&ruby->vm.memory, ruby->vm.bias + start, size);

	for (size_t at = 0; bytes && at + sizeof(struct symbol_table) <= size; at += WORD_SIZE)
		if (is_table(ruby, (const void *)(bytes + at)))
			return start + at;
	return 0;
}

char *ruby_symbol_name(struct ruby_process *ruby, uint64_t id)
{
	struct ruby_build *build = ruby->build;

	if (!build->symbols && !(build->symbols = find_table(ruby)))
		return NULL;

	uint64_t chunks = ruby_heap_word(ruby, ruby->vm.bias + build->symbols +
						       offsetof(struct symbol_table, chunks));

	return find_name(ruby, chunks, id < FIRST_SCOPED_ID ? id : id >> SCOPE_BITS);
}
