#include "elf/go_layout.h"

#include "base/cleanup.h"
#include "base/cursor.h"
#include "base/file.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define HEADER_SIZE 72
#define MAX_DATA (64 * MIB)
#define MAX_CANDIDATES 16

/* The words of `moduledata`. A slice takes three: its address, its length and its capacity. */
enum word {
	WORD_HEADER = 0,
	WORD_NAMES = 1,
	WORD_UNITS = 4,
	WORD_FILES = 7,
	WORD_VALUES = 10,
	WORD_FUNCTIONS = 13,
	WORD_INDEX = 16,
	WORD_TEXT = 22,
	WORD_TYPES_1_18 = 35, /* then their end, the read-only data, and the functions' data */
	WORD_TYPES_1_20 = 37,
	WORD_COUNT = 41,
};

static bool find_part(const struct elf_file *file, const uint64_t *slice, size_t item_size,
		      struct elf_extent *part)
{
	*part = elf_file_from_address(file, slice[0]);
	if (slice[1] > MIN(part->size, ELF_SECTION_MAX) / item_size)
		return false;
	part->size = slice[1] * item_size;
	return true;
}

/* The header gives each part's offset, which must agree with the address in `module`. */
static bool read_header(struct go_layout *layout, const struct elf_file *file,
			const uint64_t *module)
{
	struct elf_extent place = elf_file_from_address(file, module[WORD_HEADER]);
	uint8_t bytes[HEADER_SIZE];
	struct cursor header = cursor_over(bytes, sizeof(bytes));

	if (place.size < sizeof(bytes) || !file_read(file->fd, place.offset, bytes, sizeof(bytes)))
		return false;

	uint32_t magic = cursor_u32(&header);

	cursor_take(&header, 2);
	layout->is_before_1_20 = magic == MAGIC_1_18;
	layout->pc_unit = cursor_u8(&header);
	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || cursor_u8(&header) != sizeof(uint64_t))
		return false;
	layout->function_count = cursor_u64(&header);
	cursor_take(&header, 2 * sizeof(uint64_t));
	for (unsigned word = WORD_NAMES; word <= WORD_FUNCTIONS; word += 3)
		if (module[WORD_HEADER] + cursor_u64(&header) != module[word])
			return false;
	return layout->function_count + 1 == module[WORD_INDEX + 1];
}

static bool read_module(struct go_layout *layout, const struct elf_file *file,
			const uint64_t *module)
{
	*layout = (struct go_layout){ .text = module[WORD_TEXT] };
	if (!read_header(layout, file, module) ||
	    !find_part(file, &module[WORD_NAMES], 1, &layout->names) ||
	    !find_part(file, &module[WORD_UNITS], sizeof(uint32_t), &layout->units) ||
	    !find_part(file, &module[WORD_FILES], 1, &layout->files) ||
	    !find_part(file, &module[WORD_VALUES], 1, &layout->values) ||
	    !find_part(file, &module[WORD_FUNCTIONS], 1, &layout->functions))
		return false;

	/* These words have moved before, and may again with no change to the magic number. */
	const uint64_t *types = &module[layout->is_before_1_20 ? WORD_TYPES_1_18 : WORD_TYPES_1_20];

	if (types[0] < types[1] && elf_file_from_address(file, types[2]).size)
		layout->inlines = elf_file_from_address(file, types[3]);
	return true;
}

/* The names come straight after the header, and the index starts the functions' part. */
static bool looks_like_module(const uint64_t *words)
{
	return words[WORD_NAMES] - words[WORD_HEADER] - HEADER_SIZE < HEADER_SIZE &&
	       words[WORD_NAMES + 1] == words[WORD_NAMES + 2] &&
	       words[WORD_FUNCTIONS] > words[WORD_NAMES] &&
	       words[WORD_FUNCTIONS] == words[WORD_INDEX];
}

static bool search(struct go_layout *layout, const struct elf_file *file, const uint64_t *words,
		   size_t count)
{
	unsigned candidates = 0;

	for (size_t i = 0; i + WORD_COUNT <= count && candidates < MAX_CANDIDATES; i++) {
		if (!looks_like_module(&words[i]))
			continue;
		if (read_module(layout, file, &words[i]))
			return true;
		candidates++;
	}
	return false;
}

bool go_layout_find(struct go_layout *layout, const struct elf_file *file)
{
	size_t count = MIN(file->go_data.size, MAX_DATA) / sizeof(uint64_t);

	if (!file->is_64_bit || !count)
		return false;

	AUTO_FREE uint64_t *words = alloc_resize(NULL, count, sizeof(*words));

	if (!file_read(file->fd, file->go_data.offset, words, count * sizeof(*words)))
		return false;
	if (search(layout, file, words, count))
		return true;
	elf_file_relocate(file, file->go_data.address, words, count);
	return search(layout, file, words, count);
}
