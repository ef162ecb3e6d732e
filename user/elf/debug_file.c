#include "elf/debug_file.h"

#include <string.h>
#include <zlib.h>

#include "base/file.h"
#include "base/text.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define CHECKSUM_MAX (1024 * MIB)

static bool has_checksum(const struct elf_file *file, uint32_t wanted)
{
	uint8_t chunk[32 * KIB];
	uLong crc = 0;

	if ((uint64_t)file->status.st_size > CHECKSUM_MAX)
		return false;
	for (off_t offset = 0; offset < file->status.st_size; offset += sizeof(chunk))
		crc = crc32_z(crc, chunk,
			      file_read_some(file->fd, (uint64_t)offset, chunk, sizeof(chunk)));
	return crc == wanted;
}

static bool matches(const struct elf_file *file, const struct elf_file *candidate)
{
	if (file_is_same(&file->status, &candidate->status))
		return false;
	if (file->build_id[0])
		return strcmp(file->build_id, candidate->build_id) == 0;
	return has_checksum(candidate, file->debuglink_crc);
}

struct elf_file *elf_find_debug_file(const struct elf_file *file, const char *path,
				     elf_opener *opener, void *context)
{
	int length = (int)(text_basename(path) - path);
	struct elf_file *found = NULL;
	char *places[4];
	size_t count = 0;

	if (file->build_id[0])
		places[count++] = alloc_printf(DEBUG_ROOT "/.build-id/%.2s/%s.debug",
					       file->build_id, file->build_id + 2);
	if (file->debuglink) {
		places[count++] = alloc_printf("%.*s%s", length, path, file->debuglink);
		places[count++] = alloc_printf("%.*s.debug/%s", length, path, file->debuglink);
		places[count++] = alloc_printf(DEBUG_ROOT "%.*s%s", length, path, file->debuglink);
	}
	for (size_t i = 0; i < count; i++) {
		struct elf_file *candidate =
			found ? NULL : elf_file_open(opener(places[i], context));

		if (candidate && matches(file, candidate))
			found = candidate;
		else
			elf_file_close(candidate);
		free(places[i]);
	}
	return found;
}
