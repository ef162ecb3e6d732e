#include "runtimes/v8/builtin_names.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"

#define FIRST_NAME "DeoptimizationEntry_Eager"
#define FEWEST_BUILTINS ((size_t)1500)
#define MOST_BUILTINS ((size_t)4000)
#define LONGEST_NAME 127
#define PROBED_ENTRIES 8
#define MOST_PROBES 32768
#define PROBES_IN_A_TRY 128
/* Relocated data is at the end of a file. */
#define RELOCATED_SEGMENTS 2

/* An entry of V8's table. */
struct metadata {
	uint64_t name;
	uint64_t kind; /* bytecode handlers come last */
	uint8_t bytecode;
	uint8_t operand_scale;
};

/* Only the process has relocated pointers. Others come from the file, so as to page nothing in. */
static void read_pointers(const struct v8_image *image, uint64_t address, void *out, size_t size)
{
	const struct elf_file *file = image->module->file;

	if (image->bias)
		vm_read_some(image->memory, address + image->bias, out, size);
	else
		file_read_some(file->fd, elf_file_from_address(file, address).offset, out, size);
}

/* Returns how many of the entries, from the first on, look like the table's. */
static size_t count_plausible(const struct v8_image *image, const struct metadata *entries,
			      size_t count)
{
	size_t i = 0;

	while (i < count && entries[i].kind < 16 && entries[i].name > image->bias + 4 * KIB &&
	       elf_file_from_address(image->module->file, entries[i].name - image->bias).size)
		i++;
	return i;
}

static const char *read_name(const struct v8_image *image, const struct metadata *entry,
			     char name[LONGEST_NAME + 1])
{
	name[module_read(image->module, entry->name - image->bias, name, LONGEST_NAME)] = '\0';
	return name;
}

/* A dump calls LdarWideHandler "BytecodeHandler:Ldar.Wide". */
static char *name_handler(const char *name, unsigned operand_scale)
{
	const char *width = operand_scale == 4 ? "ExtraWide" : operand_scale == 2 ? "Wide" : "";
	size_t length = strlen(name), suffix = strlen(width) + strlen("Handler");

	if (!strcmp(name, "ShortStarHandler"))
		return alloc_string("BytecodeHandler:Star0");
	return alloc_printf("BytecodeHandler:%.*s%s%s", (int)(length - MIN(length, suffix)), name,
			    *width ? "." : "", width);
}

static void add_names(struct v8_builtins *builtins, const struct v8_image *image,
		      const struct metadata *entries, size_t count)
{
	char name[LONGEST_NAME + 1];

	while (count && !text_ends_with(read_name(image, &entries[count - 1], name), "Handler"))
		count--;
	for (size_t i = 0; count >= FEWEST_BUILTINS && i < count; i++) {
		bool is_handler = entries[i].kind == entries[count - 1].kind;

		read_name(image, &entries[i], name);
		*array_add(&builtins->all) = (struct v8_builtin){
			.name = is_handler ? name_handler(name, entries[i].operand_scale)
					   : alloc_printf("Builtin:%s", name),
			.is_handler = is_handler,
			.is_interpreter_entry = text_after(name, "InterpreterEntryTrampoline"),
		};
	}
	builtins->first_name = entries->name - image->bias;
}

/* `inside` may be an entry of the table, within the first FEWEST_BUILTINS. */
static void try_table(struct v8_builtins *builtins, const struct v8_image *image,
		      const struct elf_extent *segment, uint64_t inside)
{
	const size_t count = FEWEST_BUILTINS + MOST_BUILTINS;
	AUTO_FREE struct metadata *entries = alloc_zeroed(count, sizeof(*entries));
	size_t first = MIN(FEWEST_BUILTINS, (inside - segment->address) / sizeof(*entries));
	char name[LONGEST_NAME + 1];

	read_pointers(image, inside - first * sizeof(*entries), entries, count * sizeof(*entries));
	for (; first < count && count_plausible(image, entries + first, 1); first--) {
		if (!strcmp(read_name(image, &entries[first], name), FIRST_NAME)) {
			add_names(builtins, image, entries + first,
				  count_plausible(image, entries + first, count - first));
			return;
		}
	}
}

/* The table is so long that a few probes cannot miss it. */
static void search_segment(struct v8_builtins *builtins, const struct v8_image *image,
			   const struct elf_extent *segment, size_t *probes)
{
	const size_t stride = (FEWEST_BUILTINS - PROBED_ENTRIES) * sizeof(struct metadata);

	for (uint64_t skip = -segment->address & 7;
	     skip < segment->size && !builtins->all.count && ++*probes < MOST_PROBES;
	     skip += stride) {
		struct metadata probe[PROBED_ENTRIES + 1] = { 0 };

		read_pointers(image, segment->address + skip, probe, sizeof(probe));
		for (size_t phase = 0; phase < sizeof(*probe) && !builtins->all.count; phase += 8)
			if (count_plausible(image, (const void *)((const char *)probe + phase),
					    PROBED_ENTRIES) == PROBED_ENTRIES &&
			    (*probes += PROBES_IN_A_TRY) < MOST_PROBES)
				try_table(builtins, image, segment,
					  segment->address + skip + phase);
	}
}

void v8_builtins_read_names(struct v8_builtins *builtins, const struct v8_image *image)
{
	const struct elf_file *file = image->module->file;
	size_t count = file->segments.count, probes = 0;

	for (size_t i = 0; i < (image->bias ? MIN(count, RELOCATED_SEGMENTS) : count); i++)
		search_segment(builtins, image, &file->segments.items[count - 1 - i], &probes);
}

void v8_builtins_deinit(struct v8_builtins *builtins)
{
	for (size_t i = 0; i < builtins->all.count; i++)
		free(builtins->all.items[i].name);
	array_free(&builtins->all);
}
