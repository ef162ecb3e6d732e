/* The line of each word of an iseq's instructions. */
#pragma once

#include "runtimes/ruby/process.h"

/* `table` is the address of the body's `insns_info`. Fails if it cannot all be read. */
bool ruby_line_table_read(struct ruby_process *ruby, uint64_t table, uint32_t words,
			  struct vm_lines *lines);
