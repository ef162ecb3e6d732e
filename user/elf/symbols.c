#include "elf/symbols.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/file.h"

/* How many neighbours may be aliases of a symbol, or lie within it. */
#define NEIGHBOURS 16
#define RADIX_BITS 9
#define RADIX (1u << RADIX_BITS)
#define USUAL_NAME 256
#define LONGEST_NAME (16 * KIB)

/* By address, with a radix sort: for the 100,000 symbols of a runtime, qsort() takes far longer. */
static void sort_symbols(struct elf_symbols *symbols)
{
	size_t count = symbols->sorted.count;
	struct elf_symbol *from = symbols->sorted.items,
			  *to = alloc_resize(NULL, count, sizeof(*to));
	uint64_t differing = 0;

	for (size_t i = 1; i < count; i++)
		differing |= from[i].address ^ from[0].address;
	for (unsigned shift = 0; shift < 64 && differing >> shift; shift += RADIX_BITS) {
		size_t places[RADIX + 1] = { 0 };
		struct elf_symbol *sorted = to;

		for (size_t i = 0; i < count; i++)
			places[(from[i].address >> shift) % RADIX + 1]++;
		for (size_t digit = 1; digit < RADIX; digit++)
			places[digit] += places[digit - 1];
		for (size_t i = 0; i < count; i++)
			sorted[places[(from[i].address >> shift) % RADIX]++] = from[i];
		to = from;
		from = sorted;
	}
	free(to);
	symbols->sorted.items = from;
	symbols->sorted.capacity = count;
}

/* Assemblers leave sizes out. In .dynsym, though, the next symbol says nothing about the end. */
static bool measure_label(Elf *elf, const GElf_Sym *raw, struct elf_symbol *symbol)
{
	GElf_Shdr section;

	if (!gelf_getshdr(elf_getscn(elf, raw->st_shndx), &section) ||
	    !(section.sh_flags & SHF_EXECINSTR) ||
	    raw->st_value - section.sh_addr >= section.sh_size)
		return false;
	symbol->is_label = true;
	symbol->size = (uint32_t)MIN(section.sh_addr + section.sh_size - raw->st_value, UINT32_MAX);
	return true;
}

static void add_symbol(struct elf_symbols *symbols, Elf *elf, const GElf_Sym *raw, bool is_complete)
{
	unsigned type = GELF_ST_TYPE(raw->st_info);
	struct elf_symbol symbol = {
		.address = raw->st_value,
		.size = (uint32_t)MIN(raw->st_size, UINT32_MAX),
		.name = raw->st_name,
		.is_local = GELF_ST_BIND(raw->st_info) == STB_LOCAL,
	};

	if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
	    raw->st_shndx == SHN_UNDEF || !raw->st_name || raw->st_name >= symbols->strings.size)
		return;
	if (symbol.size || (is_complete && measure_label(elf, raw, &symbol)))
		*array_add(&symbols->sorted) = symbol;
}

void elf_symbols_load(struct elf_symbols *symbols, const struct elf_file *file)
{
	CLEANUP(elf_file_end) Elf *elf = elf_file_begin(file, ELF_SYMBOLS);
	GElf_Shdr table, strings;
	Elf_Data *data = elf_section_data(elf, file->symtab ? file->symtab : file->dynsym, &table);
	GElf_Sym raw;

	*symbols = (struct elf_symbols){ .file = file };
	if (!data || !gelf_getshdr(elf_getscn(elf, table.sh_link), &strings) ||
	    strings.sh_size > ELF_SECTION_MAX)
		return;
	symbols->strings = (struct elf_extent){ strings.sh_offset, strings.sh_size, 0 };
	for (int i = 0; gelf_getsym(data, i, &raw); i++)
		add_symbol(symbols, elf, &raw, file->symtab && !file->has_partial_symtab);
	sort_symbols(symbols);
}

void elf_symbols_deinit(struct elf_symbols *symbols)
{
	array_free(&symbols->sorted);
}

const struct elf_symbol *elf_symbols_find(const struct elf_symbols *symbols, uint64_t address)
{
	const struct elf_symbol *sorted = symbols->sorted.items, *label = NULL;
	size_t before = COUNT_LEADING(symbols->sorted.count, i, sorted[i].address <= address);

	for (size_t i = before; i-- > 0 && before - i <= NEIGHBOURS;) {
		bool is_nearest = sorted[i].address == sorted[before - 1].address;

		if (address - sorted[i].address >= sorted[i].size) {
			if (is_nearest && !sorted[i].is_label)
				return NULL;
		} else if (!sorted[i].is_label) {
			return &sorted[i];
		} else if (is_nearest) {
			label = &sorted[i];
		}
	}
	return label;
}

static char *read_name(const struct elf_symbols *symbols, const struct elf_symbol *symbol)
{
	uint64_t offset = symbols->strings.offset + symbol->name;
	char name[LONGEST_NAME + 1];
	size_t size = file_read_some(symbols->file->fd, offset, name, USUAL_NAME);

	if (!memchr(name, '\0', size))
		size = file_read_some(symbols->file->fd, offset, name, LONGEST_NAME);
	name[size] = '\0';
	/* A version follows the '@'. */
	name[strcspn(name, "@")] = '\0';
	return alloc_string(name);
}

/* Lower is better: malloc, not __libc_malloc or __GI___libc_malloc. */
static size_t obscurity(const struct elf_symbol *symbol, const char *name)
{
	return (strspn(name, "_") * 2 + symbol->is_local) * LONGEST_NAME + strlen(name);
}

char *elf_symbols_name(const struct elf_symbols *symbols, const struct elf_symbol *symbol)
{
	const struct elf_symbol *alias = symbol, *first = symbols->sorted.items;
	const struct elf_symbol *end = MIN(symbol + NEIGHBOURS, first + symbols->sorted.count);
	size_t lowest = SIZE_MAX;
	char *best = NULL;

	while (alias > first && symbol - alias < NEIGHBOURS && alias[-1].address == symbol->address)
		alias--;
	for (; alias < end && alias->address == symbol->address; alias++) {
		if (alias->size != symbol->size)
			continue;

		AUTO_FREE char *name = read_name(symbols, alias);

		/* Arm's assemblers mark where code and data start, with $x and $d. */
		if (*name && !(alias->is_label && *name == '$') &&
		    obscurity(alias, name) < lowest) {
			lowest = obscurity(alias, name);
			free(best);
			best = alloc_string(name);
		}
	}
	if (elf_file_is_intact(symbols->file))
		return best;
	free(best);
	return NULL;
}

/* Returns NULL if there is no such table, or if it or its strings are over the limit. */
static Elf_Data *open_table(Elf *elf, size_t number, GElf_Shdr *table)
{
	Elf_Data *data = number ? elf_section_data(elf, number, table) : NULL;
	GElf_Shdr strings;

	if (!data || !elf_section_data(elf, table->sh_link, &strings) ||
	    (strings.sh_flags & SHF_COMPRESSED))
		return NULL;
	return data;
}

static bool search_table(Elf *elf, size_t number, const char *name, GElf_Sym *symbol)
{
	GElf_Shdr table;
	Elf_Data *data = open_table(elf, number, &table);

	if (!data)
		return false;
	for (int i = 0; gelf_getsym(data, i, symbol); i++) {
		const char *candidate = elf_strptr(elf, table.sh_link, symbol->st_name);

		if (symbol->st_shndx != SHN_UNDEF && candidate && !strcmp(candidate, name))
			return true;
	}
	return false;
}

bool elf_find_symbol(const struct elf_file *file, const char *name, GElf_Sym *symbol)
{
	CLEANUP(elf_file_end) Elf *elf = elf_file_begin(file, ELF_SYMBOLS);

	return search_table(elf, file->dynsym, name, symbol) ||
	       search_table(elf, file->symtab, name, symbol);
}

void elf_visit_exports(const struct elf_file *file, elf_symbol_visitor *visitor, void *context)
{
	CLEANUP(elf_file_end) Elf *elf = elf_file_begin(file, ELF_SYMBOLS);
	GElf_Shdr table;
	Elf_Data *data = open_table(elf, file->dynsym, &table);
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name =
			GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_shndx != SHN_UNDEF
				? elf_strptr(elf, table.sh_link, symbol.st_name)
				: NULL;

		if (name)
			visitor(name, &symbol, context);
	}
}
