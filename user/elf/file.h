/*
 * An ELF file: where its segments and sections are, and reading them.
 *
 * Opening reads only the headers. The file is read, never mapped, and once it has been modified
 * in place nothing more is read from it: its bytes are no longer those that the process runs.
 */
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "base/intern.h"
#include "base/macros.h"
#include "elf/image.h"

#define ELF_SECTION_MAX (512 * MIB)
#define ELF_DWARF_MAX (1024 * MIB)
#define ELF_BUILD_ID_SIZE (2 * 64 + 1)

struct elf_extent {
	uint64_t offset;
	uint64_t size; /* 0 if there is no such thing */
	uint64_t address;
};

struct elf_file {
	int fd;
	struct elf_image *image; /* NULL unless it is a served file */
	struct stat status;
	bool is_64_bit;
	ARRAY(struct elf_extent) segments;
	struct elf_extent code;		   /* the largest executable one */
	struct elf_extent variables;	   /* the last one that has zeroed bytes after it */
	uint64_t variables_end;		   /* the address at which those end */
	struct intern loaded_sections;	   /* their names */
	ARRAY(uint64_t) section_addresses; /* by the numbers of those */
	struct elf_extent dynamic;
	struct elf_extent eh_frame;
	struct elf_extent eh_frame_hdr;
	struct elf_extent relocations; /* those that the loader applies to data */
	struct elf_extent go_data;     /* the section that holds Go's `moduledata` */
	struct elf_extent mini_debug;
	GElf_Phdr thread_locals;
	uint64_t zeroed_thread_locals; /* the address of .tbss; 0 if absent */
	size_t symtab;		       /* section numbers; 0 if absent */
	size_t dynsym;
	size_t debug_frame;
	bool has_partial_symtab; /* that leaves out some functions */
	bool has_dwarf;
	char build_id[ELF_BUILD_ID_SIZE]; /* in hex; empty if absent */
	char *debuglink;
	uint32_t debuglink_crc;
	char *altlink; /* the path of its DWARF's supplementary file, or NULL */
	char altlink_id[ELF_BUILD_ID_SIZE]; /* that file's build id; empty if unknown */
};

/* Takes over `fd`, which may be -1. Returns NULL if it is not ELF. */
struct elf_file *elf_file_open(int fd);
void elf_file_close(struct elf_file *file);

bool elf_file_is_intact(const struct elf_file *file);

/* The part of a loadable segment from `address` or `offset` on; empty if there is none. */
struct elf_extent elf_file_from_address(const struct elf_file *file, uint64_t address);
struct elf_extent elf_file_from_offset(const struct elf_file *file, uint64_t offset);

/* Reads what is loaded at that address. Fails unless one segment has all of it. */
bool elf_file_read(const struct elf_file *file, uint64_t address, void *out, size_t size);

/*
 * Some linkers leave a position-independent file's pointers zero, for the loader to fill in. This
 * fills in those among the words that were read from `address`.
 */
void elf_file_relocate(const struct elf_file *file, uint64_t address, uint64_t *words,
		       size_t count);

/* The address of the loaded section of that name; 0 if there is none. */
uint64_t elf_file_find_section(const struct elf_file *file, const char *name);

/* A whole section, decompressed. The caller frees it. */
void *elf_file_load_section(const struct elf_file *file, size_t number, size_t *size);

/* A libelf handle holds on to all that it has read, so each job uses one of its own. */
Elf *elf_file_begin(const struct elf_file *file, enum elf_part part);

static inline void elf_file_end(Elf **elf)
{
	elf_end(*elf);
}

/* A section's data, unless it is over the limit. */
Elf_Data *elf_section_data(Elf *elf, size_t number, GElf_Shdr *header);

/* The memory that the debug sections would take. It stops counting once past the limits. */
uint64_t elf_debug_size(Elf *elf);

/* Writes it in hexadecimal, unless its size is absurd. */
bool elf_format_build_id(const uint8_t *bytes, size_t size, char out[ELF_BUILD_ID_SIZE]);
