/*
 * One load of a module, and its functions.
 *
 * A sample says which load each address was in. Whatever is read later counts only if that load is
 * still there afterwards. A small module is copied whole, since it is the likeliest to be purged.
 */
#pragma once

#include "runtimes/erlang/process.h"

struct erlang_function {
	struct vm_function shown; /* its `code` is from its entry on */
	const char *raw_name;
	struct erlang_module *module;
	uint32_t index;
	/* These are empty until it has been the innermost function. */
	struct erlang_code code;
	struct erlang_frame_sizes frame_sizes;
};

struct erlang_module {
	struct erlang_process *process;
	struct erlang_load load;
	uint64_t size;	      /* with the tables that follow its code */
	const uint8_t *bytes; /* all of them; or NULL */
	uint64_t function_count;
	const uint64_t *starts; /* of each function, and then the end of the last */
	struct erlang_function **functions;
	const char
		*source; /* the path that it was compiled from, or else its first file; or NULL */
	bool has_full_source; /* it is that path */
	/* Its line table, if that is wanted. */
	size_t location_count;
	const uint64_t
		*first_addresses; /* for each function and one more, a pointer to its first */
	uint64_t addresses_start;
	const uint64_t *addresses;
	const uint8_t *locations;
	uint32_t location_size;
	size_t file_count;
	const char **files;
};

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

/* For the rest of the reader of modules. What it gives is not yet confirmed. */
const void *erlang_module_read(struct erlang_module *module, uint64_t address, uint64_t size);
