/*
 * MiniDebugInfo: a small ELF file, compressed with xz, in the section .gnu_debugdata.
 *
 * Its symbol table has only the functions that the outer file's .dynsym lacks.
 */
#pragma once

#include "elf/file.h"

#define ELF_MINI_DEBUG_MAX (64 * MIB)

/* Returns NULL if the section is corrupt, or over the limit once it is decompressed. */
struct elf_file *elf_open_mini_debug(const struct elf_file *file);
