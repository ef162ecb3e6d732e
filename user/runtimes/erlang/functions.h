/*
 * Reading the modules that samples were in, and their functions.
 *
 * A sample says which load each address was in. Whatever is read later counts only if that load is
 * still there afterwards. A small module is copied whole, since it is the likeliest to be purged.
 */
#pragma once

#include "runtimes/erlang/module.h"

/* Returns NULL if it has gone unread. */
struct erlang_module *erlang_module_find(struct erlang_process *erlang,
					 const struct erlang_load *load);

/* Gives the index of the function that has the address, or `function_count` if none has. */
size_t erlang_module_search(const struct erlang_module *module, uint64_t address);

/* Returns NULL if it has gone unread. */
struct erlang_function *erlang_module_function(struct erlang_module *module, size_t index);

/* As erlang_frame_size_at(). It also reads the function's `code`. */
int32_t erlang_function_frame_size(struct erlang_function *function, uint64_t address,
				   bool is_return);
