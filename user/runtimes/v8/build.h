/*
 * What all the processes that run one file with V8 in it have in common.
 *
 * Symbols may have been stripped, so the tables that are needed are found by their shape, each when
 * a sample first calls for it.
 */
#pragma once

#include "runtimes/v8/builtin_names.h"
#include "runtimes/v8/positions.h"

struct v8_build {
	struct vm_build shared;
	struct v8_layout layout;
	struct elf_extent file_code;
	struct v8_builtins builtins; /* by offset, once they have offsets */
	uint32_t entries;	     /* from the root register to its table of them; 0 if unknown */
	uint32_t second_offset;	     /* of the second in that table */
	uint64_t code_address;	     /* of the first builtin, in the file; 0 if unknown */
	uint32_t script_list; /* from the root register, in the isolate that last showed it */
	struct v8_bytecode_sizes sizes;
	bool sought_names;
	bool sought_code;
	bool sought_sizes;
};

/*
 * An isolate may run a copy of the builtins, near its own code. Returns where that starts, or else
 * the original, or 0. `root` is the isolate's root register. The first success gives the builtins
 * their offsets.
 */
uint64_t v8_build_find_copy(struct v8_build *build, const struct v8_image *image, uint64_t root);

/* Sets `code_address`, by searching the file for the bytes of a copy. */
void v8_build_find_original(struct v8_build *build, const struct v8_image *image, uint64_t copy);

/* The last one's end is unknown. It is a handler that hardly ever runs. */
static inline uint32_t v8_build_builtins_size(const struct v8_build *build)
{
	return build->entries ? build->builtins.all.items[build->builtins.all.count - 1].offset : 0;
}

/* The offset must be below that size. The builtin ends where the next one starts. */
const struct v8_builtin *v8_build_builtin(const struct v8_build *build, uint64_t offset);

/* Returns NULL if they cannot be found, or not yet. */
const struct v8_bytecode_sizes *v8_build_bytecode_sizes(struct v8_build *build,
							const struct module *module);
