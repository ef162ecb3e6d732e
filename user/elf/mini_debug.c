#include "elf/mini_debug.h"

#include <lzma.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/file.h"

/* Enough for what `xz -9` writes. */
#define DECODER_MEMORY (80 * MIB)

struct elf_file *elf_open_mini_debug(const struct elf_file *file)
{
	struct elf_extent section = file->mini_debug;
	uint64_t memory = DECODER_MEMORY;
	size_t taken = 0, size = 0;

	if (section.size > ELF_MINI_DEBUG_MAX)
		return NULL;

	AUTO_FREE uint8_t *packed = alloc_bytes(section.size);
	AUTO_FREE uint8_t *bytes = alloc_bytes(ELF_MINI_DEBUG_MAX);
	AUTO_CLOSE int fd = memfd_create("mini-debug", MFD_CLOEXEC);

	if (!file_read(file->fd, section.offset, packed, section.size) ||
	    lzma_stream_buffer_decode(&memory, 0, NULL, packed, &taken, section.size, bytes, &size,
				      ELF_MINI_DEBUG_MAX) != LZMA_OK ||
	    !file_write(fd, bytes, size))
		return NULL;

	struct elf_file *inner = elf_file_open(take_fd(&fd));

	if (inner)
		inner->has_partial_symtab = true;
	return inner;
}
