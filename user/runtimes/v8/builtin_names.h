/* The names of V8's builtins, from its own table of them, which stripping does not remove. */
#pragma once

#include "target/module.h"
#include "vm/memory.h"

/* A file as one process has loaded it. */
struct v8_image {
	struct module *module;
	struct vm_memory *memory;
	uint64_t bias; /* what the loader added to the file's addresses */
};

struct v8_builtin {
	char *name; /* as in a dump */
	bool is_interpreter_entry;
	bool is_handler; /* of a bytecode */
	uint32_t offset; /* of its code, from the first one's */
};

/* A zeroed one is empty. */
struct v8_builtins {
	ARRAY(struct v8_builtin) all;
	uint64_t first_name; /* its address in the file */
};

/* Lists them in V8's order, with no offsets. Leaves the list empty on failure. */
void v8_builtins_read_names(struct v8_builtins *builtins, const struct v8_image *image);
void v8_builtins_deinit(struct v8_builtins *builtins);
