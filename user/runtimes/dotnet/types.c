#include "runtimes/dotnet/types.h"

#define IS_DESCRIPTOR 2
#define DESCRIBES_POINTER 0x0f
#define DESCRIBES_REFERENCE 0x10
#define HAS_ELEMENTS 0x80000000
#define GENERIC_MASK 0x30
#define ARRAY_MASK 0xc0000
#define IS_ARRAY 0x80000
#define VECTOR_SIZE 24
#define MOST_DIMENSIONS 32
#define VISIBILITY_MASK 7
#define FIRST_NESTED_VISIBILITY 2
#define RESERVED_CHARACTERS ",+&*[]\\"

/* These are for .NET 8. */
#define HAS_OWN_MODULE 0x10
#define FIRST_SPARE_SLOT 48
#define FIXED_SPARE_SLOTS 2
#define VIRTUALS_IN_SLOT 8

/* One that is never freed. */
struct known_type {
	struct dotnet_definition definition; /* only of a class */
	const char *name;
};

void dotnet_write(struct dotnet_writer *out, const char *text)
{
	size_t length = strlen(text);

	if (dotnet_require(out, out->text.count + length <= DOTNET_LONGEST_NAME))
		array_append(&out->text, text, length);
}

static void write_escaped(struct dotnet_writer *out, const char *text)
{
	if (!strpbrk(text, RESERVED_CHARACTERS)) {
		dotnet_write(out, text);
		return;
	}
	for (; *text; text++)
		dotnet_write(out,
			     (char[]){ '\\', *text, '\0' } + !strchr(RESERVED_CHARACTERS, *text));
}

uint64_t dotnet_type_loader(struct dotnet_process *dotnet, uint64_t type)
{
	return dotnet->layout->release == 8
		       ? dotnet_follow(dotnet, type, TYPE_MODULE)
		       : dotnet_follow(dotnet, dotnet_follow(dotnet, type, TYPE_AUXILIARY),
				       AUXILIARY_LOADER);
}

/*
 * .NET 8 has there the module that a generic type is unloaded with. The one that defines it is in
 * a spare slot of the type whose code it shares, after those of the flags below its own.
 */
static uint64_t find_module_in_8(struct dotnet_process *dotnet, uint64_t address,
				 struct dotnet_object type)
{
	uint64_t canonical = dotnet_pointer(&type, TYPE_CANONICAL);

	if (canonical & IS_DESCRIPTOR) {
		address = canonical - IS_DESCRIPTOR;
		type = dotnet_read_object(dotnet, address);
	}

	unsigned flags = (unsigned)dotnet_field(&type, TYPE_MORE_FLAGS, 2);
	uint64_t slot = (uint64_t)__builtin_popcount(flags & (HAS_OWN_MODULE - 1));

	if (!(flags & HAS_OWN_MODULE))
		return dotnet_pointer(&type, TYPE_MODULE);
	if (slot >= FIXED_SPARE_SLOTS)
		slot += ALIGN_UP(dotnet_field(&type, TYPE_VIRTUALS, 2), VIRTUALS_IN_SLOT) /
			VIRTUALS_IN_SLOT;
	return vm_read_word(&dotnet->vm.memory, address + FIRST_SPARE_SLOT + slot * WORD_SIZE);
}

static struct dotnet_definition definition_of(struct dotnet_writer *out, uint64_t address,
					      const struct dotnet_object *type)
{
	bool is_8 = out->dotnet->layout->release == 8;
	uint32_t row = (uint32_t)dotnet_field(type, TYPE_MORE_FLAGS, 4) >> (is_8 ? 16 : 8);
	uint64_t module = is_8 ? find_module_in_8(out->dotnet, address, *type)
			       : dotnet_pointer(type, TYPE_MODULE);

	/* .NET 8 keeps a larger number elsewhere. */
	if (!module || (is_8 && row == UINT16_MAX))
		return (struct dotnet_definition){ 0 };
	return (struct dotnet_definition){
		dotnet_module_find(out->dotnet, module, out->is_immortal), row
	};
}

static const struct known_type *recall(const struct dotnet_writer *out, uint64_t type)
{
	return vm_cache_find(&out->dotnet->vm.cache, CACHED_TYPE, &type, sizeof(type));
}

struct dotnet_definition dotnet_type_definition(struct dotnet_writer *out, uint64_t type)
{
	const struct known_type *known = recall(out, type);

	/* The tables of a module that is emitted may have grown since. */
	if (known && known->definition.module && known->definition.module->is_immortal)
		return known->definition;

	struct dotnet_object object = dotnet_read_object(out->dotnet, type);

	return definition_of(out, type, &object);
}

void dotnet_write_plain_name(struct dotnet_writer *out, const struct dotnet_metadata *metadata,
			     const struct dotnet_row *row, bool escapes)
{
	char text[DOTNET_NAME_SIZE];

	for (unsigned column = COLUMN_TYPE_NAMESPACE; column >= COLUMN_TYPE_NAME; column--) {
		if (!row->columns[column])
			continue;
		if (!dotnet_require(out,
				    dotnet_metadata_string(metadata, row->columns[column], text)))
			return;
		(escapes ? write_escaped : dotnet_write)(out, text);
		dotnet_write(out, column == COLUMN_TYPE_NAMESPACE && *text ? "." : "");
	}
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is bounded
void dotnet_write_nested_name(struct dotnet_writer *out, const struct dotnet_metadata *metadata,
			      uint32_t type, char separator)
{
	struct dotnet_row row;

	if (!dotnet_require(out, out->depth < DOTNET_DEEPEST_TYPE &&
					 dotnet_metadata_row(metadata, TABLE_TYPE_DEF, type, &row)))
		return;
	if ((row.columns[COLUMN_TYPE_DEF_FLAGS] & VISIBILITY_MASK) >= FIRST_NESTED_VISIBILITY) {
		out->depth++;
		dotnet_write_nested_name(out, metadata, dotnet_metadata_outer_type(metadata, type),
					 separator);
		out->depth--;
		dotnet_write(out, (char[]){ separator, '\0' });
	}
	dotnet_write_plain_name(out, metadata, &row, separator == '+');
}

/* A type has a dictionary for each generic type that it derives from, and its own is the last. */
static void write_arguments(struct dotnet_writer *out, uint64_t dictionaries)
{
	struct vm_memory *memory = &out->dotnet->vm.memory;
	struct dotnet_object counts = dotnet_read_object(out->dotnet, dictionaries - WORD_SIZE);
	uint64_t last = dotnet_field(&counts, DICTIONARIES_COUNT, 2) - 1;
	uint64_t own = vm_read_word(memory, dictionaries + last * WORD_SIZE);
	uint64_t count = dotnet_field(&counts, DICTIONARIES_ARGUMENTS, 2);

	for (uint64_t i = 0; i < count && !out->failed; i++) {
		dotnet_write(out, i ? "," : "[");
		dotnet_write_type(out, vm_read_word(memory, own + i * WORD_SIZE));
	}
	if (dotnet_require(out, count))
		dotnet_write(out, "]");
}

/* An array's header has two numbers for each dimension, unless it is a plain vector. */
static void write_array(struct dotnet_writer *out, const struct dotnet_object *type)
{
	uint64_t rank = (dotnet_field(type, TYPE_INSTANCE_SIZE, 4) - VECTOR_SIZE) / WORD_SIZE;

	dotnet_write_type(out, dotnet_pointer(type, TYPE_DICTIONARIES));
	dotnet_write(out, rank == 1 ? "[*" : "[");
	for (; rank > 1 && dotnet_require(out, rank <= MOST_DIMENSIONS); rank--)
		dotnet_write(out, ",");
	dotnet_write(out, "]");
}

static struct dotnet_definition write_class(struct dotnet_writer *out, uint64_t address)
{
	struct dotnet_object type = dotnet_read_object(out->dotnet, address);
	uint64_t flags = dotnet_field(&type, TYPE_FLAGS, 4);

	if ((flags & ARRAY_MASK) == IS_ARRAY) {
		write_array(out, &type);
		return (struct dotnet_definition){ 0 };
	}

	struct dotnet_definition definition = definition_of(out, address, &type);

	if (!dotnet_require(out, definition.module))
		return definition;
	dotnet_write_nested_name(out, &definition.module->metadata, definition.row, '+');
	if (!(flags & HAS_ELEMENTS) && flags & GENERIC_MASK)
		write_arguments(out, dotnet_pointer(&type, TYPE_DICTIONARIES));
	return definition;
}

static void write_described(struct dotnet_writer *out, uint64_t address)
{
	struct dotnet_object descriptor = dotnet_read_object(out->dotnet, address);
	uint8_t kind = descriptor.bytes[0];

	if (!dotnet_require(out, kind == DESCRIBES_POINTER || kind == DESCRIBES_REFERENCE))
		return;
	dotnet_write_type(out, dotnet_pointer(&descriptor, PARAMETERISED_TYPE));
	dotnet_write(out, kind == DESCRIBES_POINTER ? "*" : "&");
}

void dotnet_write_type(struct dotnet_writer *out, uint64_t type)
{
	const struct known_type *known = recall(out, type);
	struct vm_cache *cache = &out->dotnet->vm.cache;
	struct known_type found = { 0 };
	size_t start = out->text.count;

	if (known)
		dotnet_write(out, known->name);
	if (known || !dotnet_require(out, out->depth < DOTNET_DEEPEST_TYPE))
		return;
	out->depth++;
	if (type & IS_DESCRIPTOR)
		write_described(out, type - IS_DESCRIPTOR);
	else
		found.definition = write_class(out, type);
	out->depth--;
	if (out->failed || !out->is_immortal)
		return;
	found.name = arena_copy(&cache->arena, out->text.items + start, out->text.count - start);
	vm_cache_add(cache, CACHED_TYPE, &type, sizeof(type), &found, sizeof(found));
}
