/*
 * Usage: compare_go FULL STRIPPED. Compares what Go's table in the stripped file says with the
 * symbols and DWARF of the full one, and prints how many answers agree and differ.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "target/module.h"

#define STRIDE 7

struct tally {
	size_t same;
	size_t different;
};

static void count(struct tally *tally, bool is_same, const char *what, const char *function,
		  uint64_t address)
{
	tally->same += is_same;
	if (!is_same && tally->different++ < 10)
		fprintf(stderr, "%s at %" PRIx64 ", in %s\n", what, address, function);
}

/* Before Go 1.21, the table leaves out a generic function's type arguments. */
static bool is_same_name(const char *wanted, const char *got)
{
	const char *elided = got ? strstr(got, "[...]") : NULL;

	if (!wanted || !got)
		return wanted == got;
	if (elided)
		return !strncmp(wanted, got, (size_t)(elided + 1 - got)) &&
		       text_ends_with(wanted, elided + strlen("[..."));
	return !strcmp(wanted, got);
}

static bool has_same_lines(struct module *full, struct module *stripped, uint64_t address)
{
	struct elf_line wanted[ELF_INLINES_MAX], got[ELF_INLINES_MAX];
	size_t depth = module_find_lines(full, address, wanted);

	if (module_find_go_lines(stripped, address, got) != depth)
		return false;
	/* libdw puts a directory before a path that is not absolute. */
	for (size_t i = 0; i < depth; i++)
		if (got[i].number != wanted[i].number || !got[i].file || !wanted[i].file ||
		    !text_ends_with(wanted[i].file, got[i].file) ||
		    !is_same_name(wanted[i].inlined, got[i].inlined))
			return false;
	return true;
}

int main(int argc, char **argv)
{
	struct proc nobody = { .leader = -1, .directory = -1, .root = -1, .memory = -1 };
	struct block_cache blocks = { 0 };
	struct module_cache cache = { .blocks = &blocks };
	struct module *full = module_open(&cache, open(argv[1], O_RDONLY), argv[1]);
	struct module *stripped = module_open(&cache, open(argv[2], O_RDONLY), argv[2]);
	struct tally names = { 0 }, lines = { 0 }, sizes = { 0 };
	struct elf_symbols symbols;
	struct cfi_rule wanted, got;

	elf_symbols_load(&symbols, full->file);
	module_open_lines(full, &nobody);
	/* An address in no function makes it load .debug_frame. */
	module_find_rule(full, &nobody, 0, &wanted);
	for (size_t i = 0; i < symbols.sorted.count; i++) {
		uint64_t start = symbols.sorted.items[i].address;

		if (symbols.sorted.items[i].is_label ||
		    !cfi_table_find(&full->debug_frame, start, &wanted))
			continue;

		AUTO_FREE char *name = module_function_name(full, &nobody, start);
		AUTO_FREE char *found = module_function_name(stripped, &nobody, start);

		count(&names, is_same_name(name, found), "the name", name, start);
		for (uint64_t at = start; at < start + symbols.sorted.items[i].size; at += STRIDE) {
			count(&lines, has_same_lines(full, stripped, at), "the line", name, at);
			if (cfi_table_find(&full->debug_frame, at, &wanted) &&
			    module_find_rule(stripped, &nobody, at, &got) && got.cfa.base == REG_SP)
				count(&sizes, got.cfa.offset == wanted.cfa.offset, "the size", name,
				      at);
		}
	}
	printf("names %zu %zu\nlines %zu %zu\nsizes %zu %zu\n", names.same, names.different,
	       lines.same, lines.different, sizes.same, sizes.different);
	return 0;
}
