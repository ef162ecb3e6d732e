#include "elf/image.h"

#include <sys/mman.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/served_file.h"

#define SMALL_SECTION (4 * KIB)
#define MAX_BYTES (256 * MIB)

struct elf_image {
	int source;
	int copy;
	uint64_t size;
	uint64_t copied_bytes;
	enum elf_part copied; /* or 0 */
};

struct elf_image *elf_image_create(int fd, uint64_t size)
{
	struct elf_image *image = alloc_one(struct elf_image);

	*image = (struct elf_image){ .source = fd,
				     .copy = memfd_create("elf", MFD_CLOEXEC),
				     .size = size };
	if (ftruncate(image->copy, (off_t)size))
		cleanup_fd(&image->copy);
	return image;
}

void elf_image_destroy(struct elf_image *image)
{
	if (image)
		cleanup_fd(&image->copy);
	free(image);
}

static bool copy_bytes(struct elf_image *image, uint64_t offset, uint64_t size)
{
	uint8_t bytes[SERVED_READ_MAX];

	size = offset < image->size ? MIN(size, image->size - offset) : 0;
	if (size > MAX_BYTES - image->copied_bytes)
		return false;
	image->copied_bytes += size;
	for (size_t part; (part = MIN(size, sizeof(bytes))); offset += part, size -= part)
		if (!file_read(image->source, offset, bytes, part) ||
		    pwrite(image->copy, bytes, part, (off_t)offset) != (ssize_t)part)
			return false;
	return true;
}

/* libelf reads only the first header until it is asked for more. */
static bool copy_headers(struct elf_image *image)
{
	GElf_Ehdr header;

	if (!copy_bytes(image, 0, sizeof(header)))
		return false;

	Elf *elf = elf_begin(image->copy, ELF_C_READ, NULL);
	bool is_elf = gelf_getehdr(elf, &header);

	elf_end(elf);
	return is_elf && copy_bytes(image, header.e_phoff, header.e_phnum * sizeof(GElf_Phdr)) &&
	       copy_bytes(image, header.e_shoff, header.e_shnum * sizeof(GElf_Shdr));
}

/* Returns 0 for a section that libelf is never asked for. */
static enum elf_part part_of(const GElf_Shdr *header, bool holds_section_names)
{
	if (header->sh_type == SHT_NOBITS || header->sh_flags & SHF_EXECINSTR)
		return 0;
	if (holds_section_names || header->sh_size <= SMALL_SECTION)
		return ELF_HEADERS;
	if (header->sh_type != SHT_PROGBITS)
		return ELF_SYMBOLS;
	return header->sh_flags & SHF_ALLOC ? 0 : ELF_DEBUG;
}

static bool copy_sections(struct elf_image *image, Elf *elf, enum elf_part wanted)
{
	GElf_Shdr header;
	size_t names = 0;

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		enum elf_part part = gelf_getshdr(section, &header)
					     ? part_of(&header, elf_ndxscn(section) == names)
					     : 0;

		if (part > image->copied && part <= wanted &&
		    !copy_bytes(image, header.sh_offset, header.sh_size))
			return false;
	}
	image->copied = MAX(image->copied, wanted);
	return true;
}

Elf *elf_image_begin(struct elf_image *image, enum elf_part part)
{
	Elf *elf = image->copied || copy_headers(image) ? elf_begin(image->copy, ELF_C_READ, NULL)
							: NULL;

	if (elf && copy_sections(image, elf, part))
		return elf;
	elf_end(elf);
	return NULL;
}
