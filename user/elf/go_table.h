/*
 * The table by which Go's runtime walks its own stacks, known as .gopclntab. Stripping keeps it.
 *
 * It has each function's name, and for each pc the line, the inlined calls and the frame's size.
 * Only addresses are kept in memory. The rest is read from the file when it is asked for.
 */
#pragma once

#include "arch/cfi_rule.h"
#include "base/block_cache.h"
#include "elf/lines.h"
#include "elf/symbols.h"

/* Returns NULL if the file has no table. `bytes` are the file's, and must outlive the table. */
struct go_table *go_table_create(const struct elf_file *file, const struct block_source *bytes);
void go_table_destroy(struct go_table *table);

/* Returns NULL if `table` is NULL, or has nothing there. The rest take what this returns. */
const struct elf_symbol *go_table_find(const struct go_table *table, uint64_t address);

/* Returns NULL, or a name that the caller frees. */
char *go_table_name(const struct go_table *table, const struct elf_symbol *symbol);

/* Fails where the frame's size does not tell where the caller is. */
bool go_table_rule(const struct go_table *table, const struct elf_symbol *symbol, uint64_t address,
		   struct cfi_rule *rule);

/* As elf_lines_find(). The texts last as long as the table. */
size_t go_table_lines(struct go_table *table, const struct elf_symbol *symbol, uint64_t address,
		      struct elf_line out[ELF_INLINES_MAX]);
