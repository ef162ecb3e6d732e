/* Finding Ruby in a file, and what has been learnt of that file since. */
#pragma once

#include "base/block_cache.h"
#include "runtimes/ruby/layout.h"
#include "vm/reader.h"

/* A compiler may split vm_exec() in two. */
#define RUBY_MOST_EXECUTORS 4

/* A native function. A zeroed one holds no address. */
struct ruby_extent {
	uint64_t start;
	uint64_t size;
};

/* Its addresses are the file's own, and are 0 until they are found. */
struct ruby_build {
	struct vm_build shared;
	const struct ruby_version *version;
	uint64_t vm_pointer;		/* before 3.3 */
	uint64_t symbols;		/* ruby_global_symbols */
	uint64_t class_name_id;		/* before 3.3 */
	struct ruby_extent interpreter; /* vm_exec_core() */
	/* vm_exec(), which has a frame for each time that C has called Ruby. */
	struct ruby_extent executors[RUBY_MOST_EXECUTORS];
	/* The return address in vm_call0(), through which C calls a method that is written in C. */
	uint64_t c_call_site;
	struct block_cache blocks;
};

enum vm_presence ruby_build_load(struct ruby_build *build, const struct elf_file *file,
				 struct error *error);

static inline bool ruby_extent_holds(struct ruby_extent extent, uint64_t address)
{
	return address - extent.start < extent.size;
}

/* The function around one of the module's addresses, which needs no symbol. */
struct ruby_extent ruby_extent_find(struct module *module, uint64_t address);
