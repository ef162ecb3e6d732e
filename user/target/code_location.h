/* What was at an address in a process at a time: part of a file, JIT code, both or neither. */
#pragma once

#include "target/process.h"

/* Valid until the next poll or event. */
struct code_location {
	struct process *process;
	uint64_t address;
	uint64_t time;
	struct module *module; /* NULL unless it is in an ELF file */
	uint64_t module_address;
	struct mapping *mapping;     /* NULL if nothing executable is known there */
	const struct jit_code *code; /* NULL unless it is JIT code that we are sure of */
	struct process *describer;   /* who logged `code` */
	bool is_jit;
};

struct code_location code_location_find(struct process *process, uint64_t address, uint64_t time);

/* Adds the location's mapping to its process's `file_ranges`, unless other code is known there. */
void code_location_note_file(const struct code_location *location);

/* Tells one compilation from every other, wherever it is moved. It has no padding. */
struct code_version {
	uint64_t process;
	uint64_t log;
	uint64_t offset;
	uint64_t size;
};

/* The location must have `code`. */
static inline struct code_version code_location_version(const struct code_location *location)
{
	return (struct code_version){
		.process = location->describer->serial,
		.log = location->code->dump ? location->code->dump->bytes.id : 0,
		.offset = location->code->offset,
		.size = location->code->size,
	};
}
