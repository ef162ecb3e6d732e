#include "target/copied_text.h"

#include "base/file.h"

#define PIECE (4 * KIB)
#define MAX_PIECES 256

bool copied_text_matches(struct module *module, uint64_t origin, struct proc *proc, uint64_t start,
			 uint64_t end)
{
	const struct elf_file *file = module->file;
	uint64_t pieces = (end - start) / PIECE, compared = MIN(pieces, MAX_PIECES);
	uint8_t theirs[PIECE], ours[PIECE];

	if (start < origin || end - origin > (uint64_t)file->status.st_size)
		return false;
	for (uint64_t i = 0; i < compared; i++) {
		uint64_t address = start + (i ? i * (pieces - 1) / (compared - 1) : 0) * PIECE;

		if (proc_read_memory(proc, address, theirs, PIECE) != PIECE ||
		    !file_read(file->fd, address - origin, ours, PIECE) ||
		    memcmp(theirs, ours, PIECE) != 0)
			return false;
	}
	return compared > 0;
}
