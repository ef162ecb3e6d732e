#include "elf/needed.h"

#include <limits.h>

#include "base/cleanup.h"

#define MAX_ENTRIES 512

static void read_section(struct elf_needed *needed, Elf *elf, size_t number)
{
	GElf_Shdr header;
	Elf_Data *data = elf_section_data(elf, number, &header);
	GElf_Dyn entry;

	for (int i = 0; data && i < MAX_ENTRIES && gelf_getdyn(data, i, &entry); i++) {
		if (entry.d_tag != DT_NEEDED && entry.d_tag != DT_SONAME)
			continue;

		const char *name = elf_strptr(elf, header.sh_link, entry.d_un.d_val);

		if (!name || strnlen(name, NAME_MAX) == NAME_MAX)
			continue;
		if (entry.d_tag == DT_NEEDED)
			intern_add_string(&needed->names, name);
		else if (!needed->own_name)
			needed->own_name = alloc_string(name);
	}
}

void elf_needed_load(struct elf_needed *needed, const struct elf_file *file)
{
	CLEANUP(elf_file_end)
	Elf *elf = needed->is_loaded ? NULL : elf_file_begin(file, ELF_SYMBOLS);
	GElf_Shdr header, strings;

	needed->is_loaded = true;
	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNAMIC)
			continue;
		/* This refuses a table of strings that is too large to read. */
		if (elf_section_data(elf, header.sh_link, &strings))
			read_section(needed, elf, elf_ndxscn(section));
		return;
	}
}

void elf_needed_deinit(struct elf_needed *needed)
{
	intern_deinit(&needed->names);
	free(needed->own_name);
}
