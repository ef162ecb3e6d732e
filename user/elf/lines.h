/*
 * Source lines and inlined calls, from a file's DWARF through libdw.
 *
 * Creating only opens files. Loading and finding can take seconds, and may be left to one other
 * thread.
 */
#pragma once

#include "elf/debug_file.h"

#define ELF_INLINES_MAX 32

/* The texts last as long as the `elf_lines`. Any may be NULL. */
struct elf_line {
	const char *inlined; /* the symbol of the function, unless that is the one with the code */
	const char *file;
	uint32_t number;
};

/*
 * `file` must outlive the result. `path` is where it lives. `opener` is for the supplementary file
 * that dwz makes.
 */
struct elf_lines *elf_lines_create(const struct elf_file *file, const char *path,
				   elf_opener *opener, void *context);
void elf_lines_destroy(struct elf_lines *lines);

/* Fails if there is no usable DWARF. */
bool elf_lines_load(struct elf_lines *lines);

/* Fills in at least one line, the innermost first, and returns how many. */
size_t elf_lines_find(struct elf_lines *lines, uint64_t address,
		      struct elf_line out[ELF_INLINES_MAX]);
