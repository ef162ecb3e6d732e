/* The libraries that the loader maps for a file, by the names in its dynamic section. */
#pragma once

#include "base/intern.h"
#include "elf/file.h"

/* A zeroed one has not been loaded. */
struct elf_needed {
	struct intern names;
	char *own_name; /* by which other files need this one; or NULL */
	bool is_loaded;
};

/* Does nothing if it has been loaded already. */
void elf_needed_load(struct elf_needed *needed, const struct elf_file *file);
void elf_needed_deinit(struct elf_needed *needed);
