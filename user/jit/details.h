/*
 * What a dump holds about a piece of code besides its name: machine code, lines and unwind data.
 *
 * They are read from the file when they are wanted. It may have changed since it was first read,
 * so everything is checked again.
 */
#pragma once

#include "jit/dump.h"

/* Reads the machine code that was logged, from `offset` bytes into it. */
bool jit_read_code(const struct jit_code *code, uint64_t offset, void *out, size_t size);

/* Where the code was when it was logged, before any move. */
uint64_t jit_load_address(const struct jit_code *code);

struct jit_unwind_info {
	void *memory; /* the caller frees it */
	struct cursor data;
	uint64_t header_size;
	uint64_t load_address; /* where the code was first loaded */
	/* The first function after the record, from which relative addresses are counted. */
	uint64_t anchor_address;
	uint64_t anchor_size;
};

bool jit_read_unwind_info(const struct jit_code *code, struct jit_unwind_info *info);

/* From `offset` bytes into the code, up to the next line. */
struct jit_line {
	uint32_t offset;
	uint32_t number; /* 0 for none */
	const char *file;
};

/* A zeroed struct holds no lines. */
struct jit_lines {
	ARRAY(struct jit_line) sorted;
	void *memory;
};

/* `is_damaged`: addresses are 0x40 too high, and file names may be junk, as V8 writes them. */
struct jit_lines jit_read_lines(const struct jit_code *code, bool is_damaged);
void jit_lines_deinit(struct jit_lines *lines);

/* Returns NULL if no line covers `offset`. */
const struct jit_line *jit_lines_find(const struct jit_lines *lines, uint64_t offset);
