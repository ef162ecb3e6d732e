#include "elf/lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/idmap.h"
#include "base/text.h"

#define DEEPEST_SCOPE 128
/* Corrupt DWARF can make a walk of its tree take for ever. */
#define MAX_STEPS (4u << 20)

struct dwarf_file {
	Elf *elf;
	Dwarf *dwarf;
};

/* Addresses that belong to a unit or a function. */
struct range {
	uint64_t start;
	uint64_t end;
	Dwarf_Off die;
};

struct ranges {
	ARRAY(struct range) sorted;
	size_t steps; /* taken to find them */
};

struct elf_lines {
	struct dwarf_file main;
	struct dwarf_file supplement;
	struct elf_file *supplement_file;
	struct ranges units;
	/* Of each unit that has been asked about: a large one is too slow to search each time. */
	struct idmap functions; /* by its offset, its `struct ranges` */
};

static bool load_dwarf(struct dwarf_file *file)
{
	if (file->elf && elf_debug_size(file->elf) <= ELF_DWARF_MAX)
		file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	return file->dwarf;
}

static void close_dwarf(struct dwarf_file *opened)
{
	dwarf_end(opened->dwarf);
	elf_end(opened->elf);
}

/* Left to itself, libdw would open whatever path the file names, as root and in our own root. */
static void open_supplement(struct elf_lines *lines, const struct elf_file *file, const char *path,
			    elf_opener *opener, void *context)
{
	const char *name = file->altlink;
	AUTO_FREE char *place = alloc_printf(
		"%.*s%s", *name == '/' ? 0 : (int)(text_basename(path) - path), path, name);

	lines->supplement_file = elf_file_open(opener(place, context));
	if (lines->supplement_file)
		lines->supplement.elf = elf_file_begin(lines->supplement_file, ELF_DEBUG);
}

/* Fails if the main file needs a supplement, and that is not the one that we have open. */
static bool load_supplement(struct elf_lines *lines)
{
	const char *name;
	const void *id;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(lines->main.dwarf, &name, &id);
	char hex[ELF_BUILD_ID_SIZE];

	if (!size)
		return true;
	if (size < 0 || !elf_format_build_id(id, (size_t)size, hex) || !lines->supplement_file ||
	    strcmp(lines->supplement_file->build_id, hex) != 0 || !load_dwarf(&lines->supplement) ||
	    dwelf_dwarf_gnu_debugaltlink(lines->supplement.dwarf, &name, &id))
		return false;
	dwarf_setalt(lines->main.dwarf, lines->supplement.dwarf);
	return true;
}

static int compare_ranges(const void *a, const void *b)
{
	return COMPARE(((const struct range *)a)->start, ((const struct range *)b)->start);
}

static void ranges_add(struct ranges *ranges, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;

	/* The linker moves discarded functions to address 0. */
	for (ptrdiff_t i = 0;
	     ranges->steps++ < MAX_STEPS && (i = dwarf_ranges(die, i, &base, &start, &end)) > 0;)
		if (start && start < end)
			*array_add(&ranges->sorted) =
				(struct range){ start, end, dwarf_dieoffset(die) };
}

static bool ranges_find(const struct ranges *ranges, Dwarf *dwarf, uint64_t address, Dwarf_Die *out)
{
	const struct range *sorted = ranges->sorted.items;
	size_t before = COUNT_LEADING(ranges->sorted.count, i, sorted[i].start <= address);

	return before && address < sorted[before - 1].end &&
	       dwarf_offdie(dwarf, sorted[before - 1].die, out);
}

/* libdw's own index needs .debug_aranges, which clang leaves out. */
static void index_units(struct elf_lines *lines)
{
	Dwarf *dwarf = lines->main.dwarf;
	Dwarf_Die unit;
	size_t header;

	for (Dwarf_Off at = 0, next; !dwarf_nextcu(dwarf, at, &next, &header, NULL, NULL, NULL) &&
				     dwarf_offdie(dwarf, at + header, &unit);
	     at = next)
		ranges_add(&lines->units, &unit);
	array_sort(&lines->units.sorted, compare_ranges);
}

static void add_functions(struct ranges *functions, Dwarf_Die *parent, unsigned depth)
{
	Dwarf_Die die;

	if (depth > DEEPEST_SCOPE || dwarf_child(parent, &die))
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram)
			ranges_add(functions, &die);
		else if (tag == DW_TAG_namespace || tag == DW_TAG_module ||
			 tag == DW_TAG_structure_type)
			add_functions(functions, &die, depth + 1);
	} while (functions->steps++ < MAX_STEPS && !dwarf_siblingof(&die, &die));
}

static const struct ranges *functions_of(struct elf_lines *lines, Dwarf_Die *unit)
{
	struct ranges *functions = idmap_get(&lines->functions, dwarf_dieoffset(unit));

	if (!functions) {
		functions = alloc_one(struct ranges);
		add_functions(functions, unit, 0);
		array_sort(&functions->sorted, compare_ranges);
		idmap_set(&lines->functions, dwarf_dieoffset(unit), functions);
	}
	return functions;
}

struct elf_lines *elf_lines_create(const struct elf_file *file, const char *path,
				   elf_opener *opener, void *context)
{
	struct elf_lines *lines = alloc_one(struct elf_lines);

	lines->main.elf = elf_file_begin(file, ELF_DEBUG);
	if (file->altlink)
		open_supplement(lines, file, path, opener, context);
	return lines;
}

bool elf_lines_load(struct elf_lines *lines)
{
	if (load_dwarf(&lines->main) && load_supplement(lines))
		index_units(lines);
	return lines->units.sorted.count;
}

void elf_lines_destroy(struct elf_lines *lines)
{
	if (!lines)
		return;
	close_dwarf(&lines->main);
	close_dwarf(&lines->supplement);
	elf_file_close(lines->supplement_file);
	array_free(&lines->units.sorted);
	for (struct idmap_entry entry = { 0 }; idmap_next(&lines->functions, &entry);) {
		array_free(&((struct ranges *)entry.value)->sorted);
		free(entry.value);
	}
	idmap_deinit(&lines->functions);
	free(lines);
}

struct search {
	uint64_t address;
	size_t steps;
	size_t count;
	Dwarf_Die calls[ELF_INLINES_MAX - 1]; /* the outermost first */
};

/* Replaces `scope` with the one in it that holds the address, if there is one. */
static bool narrow(struct search *search, Dwarf_Die *scope)
{
	if (dwarf_child(scope, scope))
		return false;
	while (search->steps++ < MAX_STEPS) {
		if (dwarf_haspc(scope, search->address) > 0)
			return true;
		if (dwarf_siblingof(scope, scope))
			break;
	}
	return false;
}

static void find_calls(struct search *search, Dwarf_Die scope)
{
	while (narrow(search, &scope))
		if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine &&
		    search->count++ < ARRAY_SIZE(search->calls))
			search->calls[search->count - 1] = scope;
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? 0 : value;
}

static const char *symbol_of(Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	const char *symbol =
		dwarf_formstring(dwarf_attr_integrate(call, DW_AT_linkage_name, &attribute));

	/* In C it is only an alias, and harder to read than the name. */
	if (!symbol || !(text_after(symbol, "_Z") || text_after(symbol, "_R")))
		symbol = dwarf_diename(call);
	return symbol ? symbol : "";
}

static struct elf_line line_at(Dwarf_Die *unit, uint64_t address)
{
	Dwarf_Line *line = dwarf_getsrc_die(unit, address);
	int number;

	if (!line || dwarf_lineno(line, &number))
		return (struct elf_line){ 0 };
	return (struct elf_line){ NULL, dwarf_linesrc(line, NULL, NULL), (uint32_t)number };
}

size_t elf_lines_find(struct elf_lines *lines, uint64_t address,
		      struct elf_line out[ELF_INLINES_MAX])
{
	Dwarf *dwarf = lines->main.dwarf;
	struct search search = { address };
	Dwarf_Files *files = NULL;
	Dwarf_Die unit, function;

	out[0] = (struct elf_line){ 0 };
	if (!ranges_find(&lines->units, dwarf, address, &unit))
		return 1;
	if (ranges_find(functions_of(lines, &unit), dwarf, address, &function))
		find_calls(&search, function);
	dwarf_getsrcfiles(&unit, &files, NULL);

	size_t count = MIN(search.count, ARRAY_SIZE(search.calls));

	/* Otherwise the line is in a function that we have left out. */
	if (count == search.count)
		out[0] = line_at(&unit, address);
	for (size_t i = 0; i < count; i++) {
		Dwarf_Die *call = &search.calls[count - 1 - i];

		out[i].inlined = symbol_of(call);
		out[i + 1] = (struct elf_line){
			.file = dwarf_filesrc(files, number_of(call, DW_AT_call_file), NULL, NULL),
			.number = (uint32_t)number_of(call, DW_AT_call_line),
		};
	}
	return count + 1;
}
