#include "runtimes/v8/build.h"

#include "base/cleanup.h"
#include "base/file.h"

#define ALL_CODE (8 * MIB)  /* the builtins take less than this */
#define ISOLATE (128 * KIB) /* above the root; the table of entries lies within this */
#define CODE_ALIGNMENT 32

/* An isolate lists the address of each builtin, and the first is the lowest. */
static const uint64_t *find_entries(const uint64_t *words, size_t total, size_t wanted)
{
	for (size_t first = 0, end; first + wanted <= total; first = MAX(end, first + 1)) {
		for (end = first; end < first + wanted && words[end] > ALL_CODE / 8 &&
				  !(words[end] % CODE_ALIGNMENT) &&
				  (end == first || words[end] - words[first] - 1 < ALL_CODE);)
			end++;
		if (end == first + wanted)
			return words + first;
	}
	return NULL;
}

static int compare_offsets(const void *left, const void *right)
{
	return COMPARE(((const struct v8_builtin *)left)->offset,
		       ((const struct v8_builtin *)right)->offset);
}

uint64_t v8_build_find_copy(struct v8_build *build, const struct v8_image *image, uint64_t root)
{
	struct v8_builtins *builtins = &build->builtins;
	uint64_t first[2];

	/* A process that has gone cannot speak for the file. */
	if (!vm_read(image->memory, root + build->entries, first, sizeof(first)))
		return 0;
	if (build->entries && first[1] - first[0] == build->second_offset)
		return first[0];
	if (!build->sought_names)
		v8_builtins_read_names(builtins, image);
	build->sought_names = true;
	if (!builtins->all.count)
		return 0;

	AUTO_FREE uint64_t *words = alloc_bytes(ISOLATE);
	size_t total = vm_read_some(image->memory, root, words, ISOLATE) / sizeof(*words);
	const uint64_t *entries = find_entries(words, total, builtins->all.count);

	if (entries && !build->entries) {
		for (size_t i = 0; i < builtins->all.count; i++)
			builtins->all.items[i].offset = (uint32_t)(entries[i] - entries[0]);
		array_sort(&builtins->all, compare_offsets);
		build->entries = (uint32_t)((entries - words) * WORD_SIZE);
		build->second_offset = (uint32_t)(entries[1] - entries[0]);
	}
	return entries ? entries[0] : 0;
}

void v8_build_find_original(struct v8_build *build, const struct v8_image *image, uint64_t copy)
{
	const struct elf_file *file = image->module->file;
	char start[256];

	if (build->sought_code || !vm_read(image->memory, copy, start, sizeof(start)))
		return;
	build->sought_code = true;

	uint64_t offset = file_find(file->fd, 0, start, sizeof(start));

	if (offset)
		build->code_address = elf_file_from_offset(file, offset).address;
}

const struct v8_builtin *v8_build_builtin(const struct v8_build *build, uint64_t offset)
{
	const struct v8_builtin *all = build->builtins.all.items;

	return &all[COUNT_LEADING(build->builtins.all.count - 1, i, all[i + 1].offset <= offset)];
}

/* The table has a row for each width. The first two are known by how they start. */
static void read_sizes(struct v8_bytecode_sizes *sizes, const struct elf_file *file, uint64_t from)
{
	static const uint8_t narrow[] = { 1, 1, 1, 1, 1, 2, 3, 4, 5, 5, 6, 2, 1, 2 };
	static const uint8_t wide[] = { 1, 1, 1, 1, 1, 3, 5, 7, 9, 7, 9, 3, 1, 3 };
	uint64_t offset = file_find(file->fd, from, narrow, sizeof(narrow));
	uint8_t rows[sizeof(sizes->by_width)];

	if (!offset && !(offset = file_find(file->fd, 0, narrow, sizeof(narrow))))
		return;

	const uint8_t *second = file_read(file->fd, offset, rows, sizeof(rows))
					? memmem(rows, sizeof(*sizes->by_width), wide, sizeof(wide))
					: NULL;

	sizes->count = second ? (size_t)(second - rows) : 0;
	for (size_t i = 0; i < ARRAY_SIZE(sizes->by_width); i++)
		memcpy(sizes->by_width[i], rows + i * sizes->count, sizes->count);
}

const struct v8_bytecode_sizes *v8_build_bytecode_sizes(struct v8_build *build,
							const struct module *module)
{
	/* The table tends to come soon after the builtins' names. */
	if (!build->sought_sizes && build->entries) {
		read_sizes(&build->sizes, module->file,
			   elf_file_from_address(module->file, build->builtins.first_name).offset);
		build->sought_sizes = true;
	}
	return build->sizes.count ? &build->sizes : NULL;
}
