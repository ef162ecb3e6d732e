#include "runtimes/hotspot/objects.h"

#include "base/cleanup.h"

#define MOST_SUPERCLASSES 32
#define MOST_SIBLINGS 16384
#define LARGEST_FIELD_TABLE (4 * KIB)
#define COMPACT_CLASS_SHIFT 42
/* The flags of a field in a stream, each of which says that one more number follows. */
#define OPTIONAL_NUMBERS 0x15

static bool is_set(struct hotspot_jvm *jvm, const char *flag, bool if_absent)
{
	bool value;

	return hotspot_read_flag(jvm, flag, &value) ? value : if_absent;
}

/* JDK 21 to 23 have both kinds of ZGC, and the older is called X there. */
static void find_colours(struct hotspot_jvm *jvm, struct hotspot_references *references)
{
	const struct hotspot_layout *layout = &jvm->layout;
	bool is_x = layout->x_globals && !is_set(jvm, "ZGenerational", true);
	uint64_t globals = vm_read_word(jvm->memory, is_x ? layout->x_globals : layout->z_globals);
	uint64_t mask = is_x ? layout->x_bad_mask : layout->z_bad_mask ?: layout->z_old_bad_mask;

	references->bad_mask_address = vm_read_word(jvm->memory, globals + mask);
	if (!is_x && layout->z_shift)
		references->colour_bits_address =
			vm_read_word(jvm->memory, globals + layout->z_shift);
}

void hotspot_heap_open(struct hotspot_heap *heap)
{
	struct hotspot_jvm *jvm = heap->jvm;
	const struct hotspot_layout *layout = &jvm->layout;

	if (heap->is_open)
		return;
	heap->is_open = true;
	hotspot_layout_load_late(&jvm->layout, jvm->memory,
				 CONTAINER_OF(jvm->vm->build, struct hotspot_build, shared),
				 jvm->vm->bias);
	heap->references = (struct hotspot_references){
		.base = vm_read_word(jvm->memory, layout->reference_base),
		.shift = (uint32_t)hotspot_read_number(jvm, layout->reference_shift, 4),
		.is_compressed = is_set(jvm, "UseCompressedOops", false),
	};
	if (layout->z_globals && !heap->references.is_compressed && is_set(jvm, "UseZGC", false))
		find_colours(jvm, &heap->references);
	heap->class_base = vm_read_word(jvm->memory, layout->class_base);
	heap->class_shift = hotspot_read_number(jvm, layout->class_shift, 4) % 64;
	if (layout->release >= 24 && is_set(jvm, "UseCompactObjectHeaders", false))
		heap->header = HEADER_COMPACT;
	else if (is_set(jvm, "UseCompressedClassPointers", true))
		heap->header = HEADER_NARROW;
}

static uint64_t decode(struct hotspot_heap *heap, uint64_t reference, bool is_compressed)
{
	struct hotspot_references *references = &heap->references;

	if (reference && references->bad_mask_address)
		references->bad_mask =
			vm_read_word(heap->jvm->memory, references->bad_mask_address);
	if (reference && references->colour_bits_address)
		references->colour_bits =
			vm_read_word(heap->jvm->memory, references->colour_bits_address);
	return hotspot_decode(references, reference, is_compressed);
}

uint64_t hotspot_decode_field(struct hotspot_heap *heap, uint64_t reference)
{
	return decode(heap, reference, heap->references.is_compressed);
}

uint64_t hotspot_follow_handle(struct hotspot_heap *heap, uint64_t handle)
{
	return decode(heap, vm_read_word(heap->jvm->memory, handle), false);
}

uint64_t hotspot_read_reference(struct hotspot_heap *heap, uint64_t address)
{
	return hotspot_read_number(heap->jvm, address,
				   heap->references.is_compressed ? 4 : WORD_SIZE);
}

uint64_t hotspot_class_of(struct hotspot_heap *heap, uint64_t object)
{
	uint64_t words[2];

	if (!object || !vm_read(heap->jvm->memory, object, words, sizeof(words)) ||
	    hotspot_is_forwarded(words[0]))
		return 0;
	if (heap->header == HEADER_WIDE)
		return words[1];

	uint64_t narrow = heap->header == HEADER_COMPACT ? words[0] >> COMPACT_CLASS_SHIFT
							 : (uint32_t)words[1];

	return heap->class_base + (narrow << heap->class_shift);
}

char *hotspot_class_name(struct hotspot_jvm *jvm, uint64_t class)
{
	return hotspot_read_symbol(jvm, vm_read_word(jvm->memory, class + jvm->layout.class_name));
}

static uint64_t find_in_list(struct hotspot_jvm *jvm, uint64_t class, uint64_t link, unsigned limit,
			     const char *name)
{
	for (unsigned i = 0; class && link && i < limit; i++) {
		AUTO_FREE char *found = hotspot_class_name(jvm, class);

		if (found && !strcmp(found, name))
			return class;
		class = vm_read_word(jvm->memory, class + link);
	}
	return 0;
}

uint64_t hotspot_find_superclass(struct hotspot_jvm *jvm, uint64_t class, const char *name)
{
	return find_in_list(jvm, class, jvm->layout.class_super, MOST_SUPERCLASSES, name);
}

uint64_t hotspot_find_sibling_class(struct hotspot_jvm *jvm, uint64_t class, const char *name)
{
	const struct hotspot_layout *layout = &jvm->layout;
	uint64_t loader = vm_read_word(jvm->memory, class + layout->class_loader);

	return find_in_list(jvm, vm_read_word(jvm->memory, loader + layout->loader_classes),
			    layout->class_next, MOST_SIBLINGS, name);
}

struct field {
	uint32_t name; /* an index in its class's constants */
	uint32_t offset;
};

/* From JDK 21: a name, a type, an offset, Java's flags and the JVM's, and what those call for. */
static struct field next_in_stream(const struct hotspot_jvm *jvm, struct cursor *table)
{
	uint32_t numbers[5];

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		numbers[i] = hotspot_next_number(jvm, table);
	for (uint32_t left = numbers[4] & OPTIONAL_NUMBERS; left; left &= left - 1)
		hotspot_next_number(jvm, table);
	return (struct field){ numbers[0], numbers[2] };
}

/* Before that: flags, a name, a type and a first value, and then an offset above a tag. */
static struct field next_in_array(struct cursor *table)
{
	cursor_u16(table);

	uint32_t name = cursor_u16(table);

	cursor_u32(table);
	return (struct field){ name, cursor_u32(table) >> 2 };
}

uint32_t hotspot_find_field(struct hotspot_jvm *jvm, uint64_t class, const char *name)
{
	const struct hotspot_layout *layout = &jvm->layout;
	uint64_t pool = vm_read_word(jvm->memory, class + layout->class_constants);
	uint64_t array = vm_read_word(jvm->memory,
				      class + (layout->class_field_stream ?: layout->class_fields));
	uint8_t bytes[LARGEST_FIELD_TABLE];
	/* The items follow the array's length. */
	struct cursor table =
		cursor_over(bytes, vm_read_some(jvm->memory, array + 4, bytes, sizeof(bytes)));
	uint64_t count = layout->class_field_stream
				 ? hotspot_next_number(jvm, &table)
				 : hotspot_read_number(jvm, class + layout->class_field_count, 2);

	/* The fields that the JVM adds are counted apart, and come last. */
	if (layout->class_field_stream)
		hotspot_next_number(jvm, &table);
	for (uint64_t i = 0; i < count && !table.failed; i++) {
		struct field field = layout->class_field_stream ? next_in_stream(jvm, &table)
								: next_in_array(&table);
		AUTO_FREE char *found = hotspot_read_symbol(
			jvm, vm_read_word(jvm->memory, pool + layout->sizeof_pool +
							       (uint64_t)field.name * WORD_SIZE));

		if (found && !table.failed && !strcmp(found, name))
			return field.offset;
	}
	return 0;
}
