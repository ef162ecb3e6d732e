/* The line of each bytecode in a function, from any of CPython's three forms of table. */
#pragma once

#include "base/array.h"
#include "base/cursor.h"

/* It holds from its offset up to the next one. */
struct cpython_line {
	uint32_t offset;
	uint32_t number; /* 0 for none */
};

/* A zeroed one is empty. */
struct cpython_line_table {
	ARRAY(struct cpython_line) sorted;
};

void cpython_line_table_decode(struct cpython_line_table *table, struct cursor bytes,
			       unsigned minor, uint32_t first_line);

/* Gives 0 for none. */
uint32_t cpython_line_table_find(const struct cpython_line_table *table, uint32_t offset);
