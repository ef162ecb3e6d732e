#include "runtimes/v8/heap.h"

#define USUAL_BYTE_ARRAY 640
#define LARGEST_BYTE_ARRAY (4 * MIB)
/* JavaScript's objects have the types from here up. Their maps come and go. */
#define FIRST_SCRIPTED_TYPE 1024

static bool read_map(struct v8_heap *heap, uint64_t map, uint64_t *own_map, int *type)
{
	uint8_t head[V8_MAP_TYPE + sizeof(uint16_t)];
	uint16_t number;

	if (!v8_is_pointer(map) || !vm_read(heap->memory, map - 1, head, sizeof(head)))
		return false;
	memcpy(own_map, head, sizeof(*own_map));
	memcpy(&number, head + V8_MAP_TYPE, sizeof(number));
	*type = number;
	return true;
}

int v8_map_type(struct v8_heap *heap, uint64_t map)
{
	size_t slot = (map * 0x9e3779b97f4a7c15 >> 32) % ARRAY_SIZE(heap->maps);
	uint64_t meta_map, ignored;
	int type, meta_type;

	if (map && heap->maps[slot].map == map)
		return heap->maps[slot].type;
	if (!read_map(heap, map, &meta_map, &type) ||
	    !read_map(heap, meta_map, &ignored, &meta_type) || meta_type != heap->layout->types.map)
		return V8_NO_TYPE;
	if (type < FIRST_SCRIPTED_TYPE) {
		heap->maps[slot].map = map;
		heap->maps[slot].type = type;
	}
	return type;
}

bool v8_read_object(struct v8_heap *heap, uint64_t pointer, struct v8_object *object)
{
	*object = (struct v8_object){ .pointer = pointer };
	if (v8_is_pointer(pointer))
		vm_read_some(heap->memory, pointer - 1, object->head, sizeof(object->head));
	object->type = v8_map_type(heap, v8_field(object, 0));
	if (object->type == V8_NO_TYPE)
		memset(object->head, 0, sizeof(object->head));
	return object->type != V8_NO_TYPE;
}

uint64_t v8_far_field(struct v8_heap *heap, const struct v8_object *object, uint64_t offset)
{
	if (offset <= sizeof(object->head) - sizeof(uint64_t))
		return v8_field(object, (int)offset);
	return vm_read_word(heap->memory, object->pointer - 1 + offset);
}

bool v8_read_array(struct v8_heap *heap, uint64_t pointer, struct v8_object *array)
{
	const struct v8_types *types = &heap->layout->types;

	/* Type 0 is a kind of string, and also stands for a type that this version lacks. */
	return v8_read_object(heap, pointer, array) && array->type &&
	       (array->type == types->fixed_array || array->type == types->weak_array ||
		array->type == types->trusted_array || array->type == types->trusted_weak_array ||
		array->type == types->protected_array);
}

uint64_t v8_element(struct v8_heap *heap, const struct v8_object *array, int64_t index)
{
	if (index < 0 || index >= v8_smi_field(array, V8_ARRAY_LENGTH))
		return 0;
	return v8_far_field(heap, array, V8_ARRAY_DATA + (uint64_t)index * sizeof(uint64_t));
}

struct v8_bytes v8_read_contents(struct v8_heap *heap, const struct v8_object *array, int offset)
{
	size_t size = (uint32_t)v8_smi_field(array, V8_ARRAY_LENGTH);
	uint8_t *data = size <= LARGEST_BYTE_ARRAY
				? vm_read_copy(heap->memory, array->pointer - 1 + offset, size)
				: NULL;

	return (struct v8_bytes){ .data = data, .size = data ? size : 0 };
}

struct v8_bytes v8_read_bytes(struct v8_heap *heap, uint64_t pointer)
{
	const struct v8_types *types = &heap->layout->types;
	struct v8_object array = { .pointer = pointer };
	uint8_t usual[USUAL_BYTE_ARRAY];
	size_t got = v8_is_pointer(pointer)
			     ? vm_read_some(heap->memory, pointer - 1, usual, sizeof(usual))
			     : 0;

	memcpy(array.head, usual, MIN(got, V8_ARRAY_DATA));

	int type = v8_map_type(heap, v8_field(&array, 0));
	size_t size = (uint32_t)v8_smi_field(&array, V8_ARRAY_LENGTH);

	if (type <= 0 || (type != types->byte_array && type != types->trusted_byte_array))
		return (struct v8_bytes){ 0 };
	if (V8_ARRAY_DATA + size < got)
		return (struct v8_bytes){ alloc_copy(usual + V8_ARRAY_DATA, size + 1), size };
	return v8_read_contents(heap, &array, V8_ARRAY_DATA);
}

void v8_bytes_deinit(struct v8_bytes *bytes)
{
	free(bytes->data);
}
