#include "cfi/table.h"

#include <dwarf.h>

#include "base/macros.h"

#define MAX_FUNCTIONS (8u << 20)

void cfi_table_deinit(struct cfi_table *table)
{
	array_free(&table->index);
	cfi_fde_deinit(&table->fde);
}

bool cfi_header_find_frames(struct cursor *bytes, uint64_t address, uint64_t *frames)
{
	const uint8_t *head = cursor_take(bytes, 4);

	if (!head || head[0] != 1)
		return false;
	*frames = cfi_read_pointer(bytes, head[1], address + 4);
	return !bytes->failed;
}

static bool load_index(struct cfi_table *table)
{
	const struct cfi_section *header = &table->header;
	uint8_t head[24] = { 0 };
	size_t size = MIN(header->size, sizeof(head));
	struct cursor bytes = cursor_over(head, size);
	uint64_t frames;

	if (!size || !header->read(header->source, header->offset, head, size) ||
	    !cfi_header_find_frames(&bytes, header->address, &frames) ||
	    head[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return false;

	uint64_t count = cfi_read_pointer(&bytes, head[2], 0), lead = (uint64_t)(bytes.at - head);

	size = count * sizeof(struct cfi_index_entry);
	if (bytes.failed || count > MAX_FUNCTIONS || size > header->size - lead ||
	    !header->read(header->source, header->offset + lead,
			  array_reserve(&table->index, count), size))
		return false;
	table->index.count = count;
	table->start_base = header->address;
	table->fde_base = header->address - table->frames.address;
	return true;
}

static int compare_entries(const void *a, const void *b)
{
	return COMPARE(((const struct cfi_index_entry *)a)->start,
		       ((const struct cfi_index_entry *)b)->start);
}

static void build_index(struct cfi_table *table)
{
	uint64_t next = 0;

	for (size_t steps = 0; steps < MAX_FUNCTIONS && next <= INT32_MAX; steps++) {
		int32_t offset = (int32_t)next;
		enum cfi_entry entry = cfi_entry_read(&table->frames, &next, &table->fde);

		if (entry == CFI_ENTRY_END)
			break;
		/* The linker moves the entries of discarded functions to address 0. */
		if (entry != CFI_ENTRY_FDE || !table->fde.start)
			continue;
		if (!table->index.count)
			table->start_base = table->fde.start;

		int64_t start = (int64_t)(table->fde.start - table->start_base);

		if (start == (int32_t)start)
			*array_add(&table->index) =
				(struct cfi_index_entry){ .start = (int32_t)start, .fde = offset };
	}
	array_sort(&table->index, compare_entries);
}

bool cfi_table_find(struct cfi_table *table, uint64_t pc, struct cfi_rule *rule)
{
	if (!table->indexed && !load_index(table))
		build_index(table);
	table->indexed = true;

	int64_t wanted = (int64_t)(pc - table->start_base);
	size_t before = COUNT_LEADING(table->index.count, i, table->index.items[i].start <= wanted);

	if (!before)
		return false;

	uint64_t offset = table->fde_base + (uint64_t)(int64_t)table->index.items[before - 1].fde;
	uint64_t row_end;

	return cfi_entry_read(&table->frames, &offset, &table->fde) == CFI_ENTRY_FDE &&
	       cfi_program_run(&table->fde, pc, rule, &row_end);
}
