/*
 * Finding the emulator's tables and the fields of its processes, with no symbols.
 *
 * The tables are known by their shapes. The scheduler's loop, which is generated code, shows the
 * rest. So none of it can be found until the emulator has loaded its first modules.
 */
#pragma once

#include "runtimes/erlang/process.h"

/* Sets the process's `routines`, `loop` and `exit`, and what its build lacks. It may be tried
 * again. */
bool erlang_survey(struct erlang_process *erlang);

/* Returns the loaded modules, which the caller frees; or NULL. */
struct erlang_range *erlang_read_ranges(struct erlang_process *erlang, uint64_t table,
					size_t *count);

/* Gives 0 if it cannot be read. */
uint64_t erlang_active_table(struct erlang_process *erlang);
