/* The pieces of code that a reader has read, and a table of them by address. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"
#include "base/macros.h"

enum vm_code_form {
	VM_MACHINE_CODE,
	VM_BYTECODE,
	VM_SOURCE_LINES, /* it has one offset for each line of source, and no instructions */
};

/* A reader embeds this in what it knows of the code. */
struct vm_code {
	const struct vm_reader *reader;
	uint64_t id;	/* never reused */
	uint64_t start; /* 0 unless it is machine code at one address */
	uint32_t size;
	uint8_t form;
	uint8_t kind;	   /* the reader's own */
	bool is_displaced; /* by other code at its address */
};

/* A zeroed one is empty. */
struct vm_codes {
	ARRAY(struct vm_code_place) sorted;
};

/* Returns the code that was last added at the address, or NULL. */
struct vm_code *vm_codes_find(const struct vm_codes *codes, uint64_t address);

void vm_codes_add(struct vm_codes *codes, struct vm_code *code);
