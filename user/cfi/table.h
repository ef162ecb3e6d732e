/*
 * Finding the rule for an address in one call frame section.
 *
 * The search uses the linker's sorted index in .eh_frame_hdr. A section without one is indexed
 * by a pass over its entries. Either happens at the first search, not before.
 */
#pragma once

#include "cfi/program.h"

/* Both fields are relative to the table's `base`. The layout is that of .eh_frame_hdr. */
struct cfi_index_entry {
	int32_t start;
	int32_t fde;
};

/* Zero a table, then fill in `frames` and `header`. Either may be left empty. */
struct cfi_table {
	struct cfi_section frames;
	struct cfi_section header;

	bool indexed;
	ARRAY(struct cfi_index_entry) index;
	uint64_t start_base;
	uint64_t fde_base; /* turns an entry's `fde` into an offset in `frames` */
	struct cfi_fde fde;
};

void cfi_table_deinit(struct cfi_table *table);
bool cfi_table_find(struct cfi_table *table, uint64_t pc, struct cfi_rule *rule);

/* Where the .eh_frame_hdr in `bytes`, itself at `address`, says that .eh_frame is. */
bool cfi_header_find_frames(struct cursor *bytes, uint64_t address, uint64_t *frames);
