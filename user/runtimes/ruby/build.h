/* Finding Ruby in a file, and what has been learnt of that file since. */
#pragma once

#include "base/block_cache.h"
#include "runtimes/ruby/layout.h"
#include "vm/reader.h"

/* A compiler may split vm_exec() in two. */
#define RUBY_MOST_EXECUTORS 4

/* Its addresses are the file's own, and are 0 until they are found. */
struct ruby_build {
	struct vm_build shared;
	const struct ruby_version *version;
	uint64_t vm_pointer;		/* before 3.3 */
	uint64_t symbols;		/* ruby_global_symbols */
	uint64_t class_name_id;		/* before 3.3 */
	struct code_extent interpreter; /* vm_exec_core() */
	/* vm_exec(), which has a frame for each time that C has called Ruby. */
	struct code_extent executors[RUBY_MOST_EXECUTORS];
	/* The return address in vm_call0(), through which C calls a method that is written in C. */
	uint64_t c_call_site;
	struct block_cache blocks;
};

enum vm_presence ruby_build_load(struct ruby_build *build, const struct elf_file *file,
				 struct error *error);
