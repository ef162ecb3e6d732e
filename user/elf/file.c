#include "elf/file.h"

#include "base/cleanup.h"
#include "base/cursor.h"
#include "base/file.h"

#define MAX_RELOCATIONS (128 * MIB)
#define METADATA_MAX MIB

Elf *elf_file_begin(const struct elf_file *file, enum elf_part part)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;

	if (!elf_file_is_intact(file) || !file_read(file->fd, 0, &header, sizeof(header)) ||
	    memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0)
		return NULL;
	/* Extended numbering would let a sparse file make libelf allocate without bound. */
	if (header.wide.e_ident[EI_CLASS] == ELFCLASS64
		    ? header.wide.e_shoff && !header.wide.e_shnum
		    : header.narrow.e_shoff && !header.narrow.e_shnum)
		return NULL;
	elf_version(EV_CURRENT);
	return file->image ? elf_image_begin(file->image, part)
			   : elf_begin(file->fd, ELF_C_READ, NULL);
}

Elf_Data *elf_section_data(Elf *elf, size_t number, GElf_Shdr *header)
{
	Elf_Scn *section = elf_getscn(elf, number);

	if (!gelf_getshdr(section, header) || header->sh_size > ELF_SECTION_MAX ||
	    header->sh_type == SHT_NOBITS)
		return NULL;
	return elf_getdata(section, NULL);
}

static void read_segments(struct elf_file *file, Elf *elf, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		GElf_Phdr header;

		if (!gelf_getphdr(elf, (int)i, &header))
			return;

		struct elf_extent extent = { header.p_offset, header.p_filesz, header.p_vaddr };

		if (header.p_type == PT_LOAD && header.p_flags & PF_X &&
		    extent.size > file->code.size)
			file->code = extent;
		if (header.p_type == PT_LOAD && header.p_memsz > header.p_filesz) {
			file->variables = extent;
			file->variables_end = header.p_vaddr + header.p_memsz;
		}
		if (header.p_type == PT_LOAD)
			*array_add(&file->segments) = extent;
		else if (header.p_type == PT_GNU_EH_FRAME)
			file->eh_frame_hdr = extent;
		else if (header.p_type == PT_DYNAMIC)
			file->dynamic = extent;
		else if (header.p_type == PT_TLS)
			file->thread_locals = header;
	}
}

bool elf_format_build_id(const uint8_t *bytes, size_t size, char out[ELF_BUILD_ID_SIZE])
{
	if (size < 2 || size > ELF_BUILD_ID_SIZE / 2)
		return false;
	for (size_t i = 0; i < size; i++)
		snprintf(out + 2 * i, 3, "%02x", bytes[i]);
	return true;
}

static void read_build_id(struct elf_file *file, Elf_Data *data)
{
	size_t name, value;
	GElf_Nhdr note;

	for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &name, &value));) {
		const uint8_t *bytes = data->d_buf;

		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(bytes + name, ELF_NOTE_GNU, note.n_namesz))
			elf_format_build_id(bytes + value, note.n_descsz, file->build_id);
	}
}

static void read_debuglink(struct elf_file *file, const Elf_Data *data)
{
	if (!data || !data->d_buf || file->debuglink)
		return;

	struct cursor bytes = cursor_over(data->d_buf, data->d_size);
	const char *name = cursor_string(&bytes);
	size_t size = strlen(name) + 1;

	cursor_take(&bytes, ALIGN_UP(size, 4) - size);
	file->debuglink_crc = cursor_u32(&bytes);
	if (!bytes.failed && !strchr(name, '/'))
		file->debuglink = alloc_string(name);
}

static void read_altlink(struct elf_file *file, const Elf_Data *data)
{
	if (!data || !data->d_buf || file->altlink)
		return;

	struct cursor bytes = cursor_over(data->d_buf, data->d_size);

	file->altlink = alloc_string(cursor_string(&bytes));
	elf_format_build_id(bytes.at, cursor_left(&bytes), file->altlink_id);
}

static void read_section(struct elf_file *file, Elf *elf, Elf_Scn *section, size_t names)
{
	size_t number = elf_ndxscn(section);
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header))
		return;
	if (header.sh_type == SHT_NOBITS) {
		if (header.sh_flags & SHF_TLS)
			file->zeroed_thread_locals = header.sh_addr;
		return;
	}

	const char *name = elf_strptr(elf, names, header.sh_name);
	struct elf_extent extent = { header.sh_offset, header.sh_size, header.sh_addr };

	if (!name)
		return;
	if (header.sh_flags & SHF_ALLOC) {
		uint32_t id = intern_add_string(&file->loaded_sections, name);

		*array_at(&file->section_addresses, id) = header.sh_addr;
	}
	if (header.sh_type == SHT_SYMTAB)
		file->symtab = number;
	else if (header.sh_type == SHT_DYNSYM)
		file->dynsym = number;
	else if (!strcmp(name, ".eh_frame"))
		file->eh_frame = extent;
	else if (!strcmp(name, ".rela.dyn") || !strcmp(name, ".rela"))
		file->relocations = extent;
	else if (!strcmp(name, ".go.module") ||
		 (!strcmp(name, ".noptrdata") && !file->go_data.size))
		file->go_data = extent;
	else if (!strcmp(name, ".debug_frame") || !strcmp(name, ".zdebug_frame"))
		file->debug_frame = number;
	else if (!strcmp(name, ".debug_info") || !strcmp(name, ".zdebug_info"))
		file->has_dwarf = true;
	else if (!strcmp(name, ".gnu_debugdata"))
		file->mini_debug = extent;
	else if (header.sh_size > 4 * KIB)
		return;
	else if (header.sh_type == SHT_NOTE)
		read_build_id(file, elf_getdata(section, NULL));
	else if (!strcmp(name, ".gnu_debuglink"))
		read_debuglink(file, elf_getdata(section, NULL));
	else if (!strcmp(name, ".gnu_debugaltlink"))
		read_altlink(file, elf_getdata(section, NULL));
}

static void read_sections(struct elf_file *file, Elf *elf)
{
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(elf, &names) || !gelf_getshdr(elf_getscn(elf, names), &header) ||
	    header.sh_size > METADATA_MAX || (header.sh_flags & SHF_COMPRESSED))
		return;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		read_section(file, elf, section, names);
}

struct elf_file *elf_file_open(int fd)
{
	struct elf_file *file = alloc_one(struct elf_file);
	GElf_Ehdr header;
	bool has_status = file_stat(fd, &file->status);

	file->fd = fd;
	if (has_status && file_is_served(fd))
		file->image = elf_image_create(fd, (uint64_t)file->status.st_size);

	CLEANUP(elf_file_end) Elf *elf = has_status ? elf_file_begin(file, ELF_HEADERS) : NULL;

	if (!gelf_getehdr(elf, &header) || header.e_phnum == PN_XNUM) {
		elf_file_close(file);
		return NULL;
	}
	file->is_64_bit = header.e_ident[EI_CLASS] == ELFCLASS64;
	read_segments(file, elf, header.e_phnum);
	read_sections(file, elf);
	return file;
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	elf_image_destroy(file->image);
	cleanup_fd(&file->fd);
	array_free(&file->segments);
	intern_deinit(&file->loaded_sections);
	array_free(&file->section_addresses);
	free(file->debuglink);
	free(file->altlink);
	free(file);
}

bool elf_file_is_intact(const struct elf_file *file)
{
	struct stat status;

	return file_stat(file->fd, &status) && file_is_unchanged(&status, &file->status);
}

static struct elf_extent find_segment(const struct elf_file *file, uint64_t value, bool is_offset)
{
	for (EACH(segment, &file->segments)) {
		uint64_t skip = value - (is_offset ? segment->offset : segment->address);

		if (skip < segment->size)
			return (struct elf_extent){ segment->offset + skip, segment->size - skip,
						    segment->address + skip };
	}
	return (struct elf_extent){ 0 };
}

struct elf_extent elf_file_from_address(const struct elf_file *file, uint64_t address)
{
	return find_segment(file, address, false);
}

struct elf_extent elf_file_from_offset(const struct elf_file *file, uint64_t offset)
{
	return find_segment(file, offset, true);
}

bool elf_file_read(const struct elf_file *file, uint64_t address, void *out, size_t size)
{
	struct elf_extent extent = elf_file_from_address(file, address);

	return extent.size >= size && file_read(file->fd, extent.offset, out, size);
}

void elf_file_relocate(const struct elf_file *file, uint64_t address, uint64_t *words, size_t count)
{
	struct elf_extent table = file->relocations;
	Elf64_Rela some[2048];

	for (uint64_t at = 0; at < MIN(table.size, MAX_RELOCATIONS); at += sizeof(some)) {
		size_t size = MIN(sizeof(some), table.size - at);

		if (!file_read(file->fd, table.offset + at, some, size))
			return;
		for (size_t i = 0; i < size / sizeof(*some); i++) {
			uint64_t word = (some[i].r_offset - address) / sizeof(*words);

			if (word < count && !ELF64_R_SYM(some[i].r_info))
				words[word] = (uint64_t)some[i].r_addend;
		}
	}
}

/* The size that the section claims to have once decompressed. */
static uint64_t full_size(Elf_Scn *section, const GElf_Shdr *header, const Elf_Data *data,
			  bool *is_legacy)
{
	struct cursor legacy = cursor_over(data->d_buf, data->d_size);
	const uint8_t *magic = cursor_take(&legacy, 4);
	GElf_Chdr compression;

	*is_legacy = false;
	if (header->sh_flags & SHF_COMPRESSED)
		return gelf_getchdr(section, &compression) ? compression.ch_size : UINT64_MAX;
	*is_legacy = magic && !memcmp(magic, "ZLIB", 4);
	return *is_legacy ? be64toh(cursor_u64(&legacy)) : data->d_size;
}

static bool decompress(Elf_Scn *section, const GElf_Shdr *header, const Elf_Data *data)
{
	bool is_legacy;

	if (full_size(section, header, data, &is_legacy) > ELF_SECTION_MAX)
		return false;
	if (header->sh_flags & SHF_COMPRESSED)
		return elf_compress(section, 0, 0) >= 0;
	return !is_legacy || elf_compress_gnu(section, 0, 0) >= 0;
}

uint64_t elf_debug_size(Elf *elf)
{
	uint64_t total = 0;
	size_t names;
	GElf_Shdr header;
	bool is_legacy;

	if (elf_getshdrstrndx(elf, &names))
		return UINT64_MAX;
	for (Elf_Scn *section = NULL;
	     total <= ELF_DWARF_MAX && (section = elf_nextscn(elf, section));) {
		const char *name = gelf_getshdr(section, &header)
					   ? elf_strptr(elf, names, header.sh_name)
					   : NULL;

		if (!name || !strstr(name, "debug") || header.sh_type == SHT_NOBITS ||
		    !header.sh_size)
			continue;

		const Elf_Data *data = elf_section_data(elf, elf_ndxscn(section), &header);
		uint64_t size = data ? full_size(section, &header, data, &is_legacy) : UINT64_MAX;

		if (size > ELF_SECTION_MAX)
			return UINT64_MAX;
		total += MAX(size, header.sh_size);
	}
	return total;
}

uint64_t elf_file_find_section(const struct elf_file *file, const char *name)
{
	uint32_t id = intern_find(&file->loaded_sections, name, strlen(name));

	return id == INTERN_NONE ? 0 : file->section_addresses.items[id];
}

void *elf_file_load_section(const struct elf_file *file, size_t number, size_t *size)
{
	CLEANUP(elf_file_end) Elf *elf = elf_file_begin(file, ELF_DEBUG);
	GElf_Shdr header;
	Elf_Data *data = elf_section_data(elf, number, &header);

	if (!data || !data->d_buf || !decompress(elf_getscn(elf, number), &header, data))
		return NULL;
	data = elf_getdata(elf_getscn(elf, number), NULL);
	if (!data)
		return NULL;
	*size = data->d_size;
	return alloc_copy(data->d_buf, data->d_size);
}
