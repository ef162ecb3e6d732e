/* Finds HotSpot's flags and types through the tables that it exports for debuggers. */
#include "runtimes/hotspot/runtime.h"

#include "elf/symbols.h"

#define MAX_ENTRIES 4096

struct reader {
	const struct switch_target *target;
	bool failed;
};

static uint64_t read_word(struct reader *reader, uint64_t address)
{
	uint64_t word = 0;

	reader->failed |= proc_read_memory(reader->target->proc, address, &word, sizeof(word)) !=
			  sizeof(word);
	return word;
}

static uint64_t read_export(struct reader *reader, const char *name)
{
	uint64_t address = 0;

	reader->target->find_variable(reader->target, "libjvm.so", name, &address);
	return read_word(reader, address);
}

/* Whether the word at `address` points to `text`. */
static bool points_to(struct reader *reader, uint64_t address, const char *text)
{
	size_t size = strlen(text) + 1;
	char found[64];

	return proc_read_memory(reader->target->proc, read_word(reader, address), found, size) ==
		       size &&
	       !memcmp(found, text, size);
}

/* One of the exported arrays, whose entries each start with, or hold, a type's name. */
struct table {
	uint64_t entry;
	uint64_t stride;
	uint64_t type_name;
};

/* Moves to the next entry about the type. */
static bool seek_type(struct reader *reader, struct table *table, const char *type)
{
	for (int i = 0; i < MAX_ENTRIES && read_word(reader, table->entry + table->type_name);
	     i++) {
		if (points_to(reader, table->entry + table->type_name, type))
			return true;
		table->entry += table->stride;
	}
	return false;
}

struct flag_layout {
	const char *type;
	uint64_t array;
	uint64_t count;
	uint64_t size;
	uint64_t name; /* offsets in a flag */
	uint64_t value;
};

static void read_fields(struct reader *reader, struct flag_layout *layout)
{
	struct table fields = { read_export(reader, "gHotSpotVMStructs"),
				read_export(reader, "gHotSpotVMStructEntryArrayStride"),
				read_export(reader, "gHotSpotVMStructEntryTypeNameOffset") };
	uint64_t name = read_export(reader, "gHotSpotVMStructEntryFieldNameOffset");
	uint64_t offset = read_export(reader, "gHotSpotVMStructEntryOffsetOffset");
	uint64_t address = read_export(reader, "gHotSpotVMStructEntryAddressOffset");

	for (int i = 0; i < 16 && seek_type(reader, &fields, layout->type);
	     i++, fields.entry += fields.stride) {
		uint64_t entry = fields.entry;

		if (points_to(reader, entry + name, "_name"))
			layout->name = read_word(reader, entry + offset);
		else if (points_to(reader, entry + name, "_addr"))
			layout->value = read_word(reader, entry + offset);
		else if (points_to(reader, entry + name, "flags"))
			layout->array = read_word(reader, read_word(reader, entry + address));
		else if (points_to(reader, entry + name, "numFlags"))
			layout->count = read_word(reader, read_word(reader, entry + address));
	}
}

/* 0 if there is no such type. */
static uint64_t read_type_size(struct reader *reader, const char *type)
{
	struct table types = { read_export(reader, "gHotSpotVMTypes"),
			       read_export(reader, "gHotSpotVMTypeEntryArrayStride"),
			       read_export(reader, "gHotSpotVMTypeEntryTypeNameOffset") };

	if (!seek_type(reader, &types, type))
		return 0;
	return read_word(reader,
			 types.entry + read_export(reader, "gHotSpotVMTypeEntrySizeOffset"));
}

bool hotspot_is_in_file(const char *path, const struct elf_file *file)
{
	GElf_Sym symbol;

	(void)path;
	return elf_find_symbol(file, "gHotSpotVMStructs", &symbol);
}

bool hotspot_has_type(const struct switch_target *target, const char *name)
{
	return read_type_size(&(struct reader){ target }, name);
}

bool hotspot_read_flag(const struct switch_target *target, const char *name, bool *value)
{
	struct reader reader = { target };
	/* JDK 11 renamed the type. */
	const char *type = hotspot_has_type(target, "JVMFlag") ? "JVMFlag" : "Flag";
	struct flag_layout layout = { .type = type, .size = read_type_size(&reader, type) };

	read_fields(&reader, &layout);
	for (uint64_t i = 0; i < layout.count && i < MAX_ENTRIES && !reader.failed; i++) {
		uint64_t flag = layout.array + i * layout.size;

		if (points_to(&reader, flag + layout.name, name)) {
			*value = read_word(&reader, read_word(&reader, flag + layout.value)) & 0xff;
			return !reader.failed;
		}
	}
	return false;
}
