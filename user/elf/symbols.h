/*
 * The functions of one ELF symbol table, by address.
 *
 * Only addresses are kept in memory. A name is read from the file when it is asked for.
 */
#pragma once

#include "elf/file.h"

struct elf_symbol {
	uint64_t address;
	uint32_t size;
	uint32_t name : 29; /* offset in the string table */
	uint32_t is_local : 1;
	uint32_t is_label : 1; /* it has no size, and runs up to the next symbol */
};

/* A zeroed one is empty. */
struct elf_symbols {
	const struct elf_file *file;
	struct elf_extent strings;
	ARRAY(struct elf_symbol) sorted;
};

/* Loads .symtab, or failing that .dynsym. `file` must outlive `symbols`. */
void elf_symbols_load(struct elf_symbols *symbols, const struct elf_file *file);
void elf_symbols_deinit(struct elf_symbols *symbols);

const struct elf_symbol *elf_symbols_find(const struct elf_symbols *symbols, uint64_t address);

/* The most readable of the names at the symbol's address, or NULL. The caller frees it. */
char *elf_symbols_name(const struct elf_symbols *symbols, const struct elf_symbol *symbol);

typedef void elf_symbol_visitor(const char *name, const GElf_Sym *symbol, void *context);

/* Visits the variables that the file exports. */
void elf_visit_exports(const struct elf_file *file, elf_symbol_visitor *visitor, void *context);

/* Finds a variable or function that the file defines. */
bool elf_find_symbol(const struct elf_file *file, const char *name, GElf_Sym *symbol);
