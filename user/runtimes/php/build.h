/* Finding the Zend engine in a file. */
#pragma once

#include "runtimes/php/layout.h"
#include "vm/reader.h"

/* Its addresses are the file's own. */
struct php_build {
	struct vm_build shared;
	const struct php_layout *layout;
	uint64_t executor_globals;
	uint64_t interpreter; /* execute_ex() */
	uint64_t interpreter_size;
};

enum vm_presence php_build_load(struct php_build *build, const struct elf_file *file,
				struct error *error);

/* Whether it is older than PHP 8, and so has no code to describe. */
bool php_build_lacks_jit(const struct elf_file *file);
