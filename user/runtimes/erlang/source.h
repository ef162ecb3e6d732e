/* Where a module came from: its files, its lines, and whose it is. */
#pragma once

#include "runtimes/erlang/module.h"

/* Fills in the module's source, and its line table if that is wanted. */
void erlang_source_read(struct erlang_module *module, const uint64_t *header);

/* `name` is the module's. */
enum role erlang_source_role(const struct erlang_module *module, const char *name);

/* Its offset is 0, and so is its number if the address has no line. */
struct vm_line erlang_source_line(const struct erlang_function *function, uint64_t address);

bool erlang_list_lines(struct vm *vm, struct vm_code *code, vm_line_visitor *visitor,
		       void *context);
