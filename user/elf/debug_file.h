/* Finding the separate file that holds a stripped program's symbols, where GDB would look. */
#pragma once

#include "elf/file.h"

/* Opens an absolute path for reading, or returns -1. */
typedef int elf_opener(const char *path, void *context);

/* `path` is where `file` lives. A candidate must match by build id, or else by checksum. */
struct elf_file *elf_find_debug_file(const struct elf_file *file, const char *path,
				     elf_opener *opener, void *context);
