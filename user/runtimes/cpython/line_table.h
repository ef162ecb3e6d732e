/* The line of each bytecode in a function, from any of CPython's three forms of table. */
#pragma once

#include "base/cursor.h"
#include "vm/function.h"

void cpython_line_table_decode(struct vm_lines *table, struct cursor bytes, unsigned minor,
			       uint32_t first_line);
