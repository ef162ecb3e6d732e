/*
 * Where the parts of a Go program's function table lie in its file.
 *
 * The table itself may have no section, and since Go 1.26 does not say where the code starts. So
 * everything is taken from the runtime's `moduledata`, a variable that points to each part.
 */
#pragma once

#include "elf/file.h"

struct go_layout {
	struct elf_extent names;
	struct elf_extent units; /* for each compilation unit, offsets in `files` */
	struct elf_extent files;
	struct elf_extent values;    /* the tables that give a value for each pc */
	struct elf_extent functions; /* an index by address, and then their records */
	struct elf_extent inlines;   /* empty if it could not be found */
	uint64_t function_count;
	uint64_t text;
	unsigned pc_unit;
	bool is_before_1_20;
};

/* Fails unless the file is a 64-bit one from Go 1.18 or later. */
bool go_layout_find(struct go_layout *layout, const struct elf_file *file);
