/*
 * The entries of an .eh_frame or .debug_frame section.
 *
 * A frame description entry (FDE) covers one function, and refers to a common information entry
 * (CIE) for what many functions share. Entries are fetched one at a time through a callback, so
 * a section is never in memory whole.
 */
#pragma once

#include "base/array.h"
#include "base/cursor.h"

struct cfi_section {
	bool (*read)(const void *source, uint64_t offset, void *out, size_t size);
	const void *source;
	uint64_t offset; /* in the source */
	uint64_t size;
	uint64_t address; /* from which pc-relative pointers are counted */
	bool is_debug_frame;
};

/* Reads a source that is plain memory. */
bool cfi_read_memory(const void *source, uint64_t offset, void *out, size_t size);

struct cfi_cie {
	uint64_t code_alignment;
	int64_t data_alignment;
	uint64_t return_column;
	uint8_t pointer_encoding;
	bool has_augmentation;
	bool is_signal_frame;
	struct cursor program;
};

/* A zeroed FDE is ready to read into. Reading entries in turn into one FDE reuses its CIE. */
struct cfi_fde {
	uint64_t start;
	uint64_t end;
	struct cursor program;
	uint64_t program_address;
	struct cfi_cie cie;

	uint64_t cie_key; /* the CIE's offset plus one; 0 if no CIE is held */
	ARRAY(uint8_t) cie_bytes;
	ARRAY(uint8_t) bytes;
};

void cfi_fde_deinit(struct cfi_fde *fde);

enum cfi_entry {
	CFI_ENTRY_FDE,
	CFI_ENTRY_OTHER, /* a CIE, or something unusable that can be stepped over */
	CFI_ENTRY_END,
};

/* Reads the entry at `*offset` in the section, and steps over it. */
enum cfi_entry cfi_entry_read(const struct cfi_section *section, uint64_t *offset,
			      struct cfi_fde *fde);

/* Reads a pointer in a DW_EH_PE encoding. `here` is the address of its first byte. */
uint64_t cfi_read_pointer(struct cursor *bytes, uint8_t encoding, uint64_t here);
