/* One load of a module, and its functions. */
#pragma once

#include "runtimes/erlang/process.h"

#define ERLANG_LARGEST_READ (16 * MIB)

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
	/* The path that it was compiled from, or else its first file; or NULL. */
	const char *source;
	bool has_full_source; /* it is that path */
	/* Its line table, if that is wanted. */
	size_t location_count;
	const uint64_t *first_addresses; /* of each function, as pointers into `addresses` */
	uint64_t addresses_start;
	const uint64_t *addresses;
	const uint8_t *locations;
	uint32_t location_size;
	size_t file_count;
	const char **files;
};

bool erlang_module_has(const struct erlang_module *module, uint64_t address, uint64_t size);

/* Returns NULL or a copy, in the cache. Other code may have taken the module's place by then. */
const void *erlang_module_read(struct erlang_module *module, uint64_t address, uint64_t size);
