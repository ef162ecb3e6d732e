/*
 * Objects in a V8 heap.
 *
 * A pointer is an object's address plus one. Reading an object copies its first bytes and finds its
 * type. A field beyond what could be copied reads as zero, which is no pointer, so a chain of reads
 * need only be checked where a type is expected.
 */
#pragma once

#include "runtimes/v8/audit.h"
#include "runtimes/v8/layout.h"
#include "vm/memory.h"

#define V8_OBJECT_HEAD 144
#define V8_NO_TYPE (-1)

/* The kinds of key in the caches. */
enum {
	V8_THREAD_KEY = 1,
	V8_SCRIPT_PLACE_KEY,
	V8_SCRIPT_ID_KEY,
	V8_SCRIPT_FILE_KEY,
	V8_SCRIPT_TEXT_KEY,
	V8_BYTECODE_KEY,
	V8_BUILTIN_KEY,
	V8_INLINED_KEY,
	V8_SEARCH_KEY,
};

/* Zero it, then set the first two members. */
struct v8_heap {
	struct vm_memory *memory;
	const struct v8_layout *layout;
	struct v8_audit audit;
	/* The maps of V8's own types, which never move. */
	struct {
		uint64_t map;
		int type;
	} maps[64];
};

struct v8_object {
	uint64_t pointer;
	int type;
	uint8_t head[V8_OBJECT_HEAD];
};

static inline bool v8_is_pointer(uint64_t word)
{
	return (word & 7) == 1 && word < (1ULL << 48);
}

/* The pointer that a weak reference stands for. */
static inline uint64_t v8_strengthen(uint64_t word)
{
	return word & ~2ULL;
}

/* The type of the objects that have this map; V8_NO_TYPE if it is no map. */
int v8_map_type(struct v8_heap *heap, uint64_t map);

/* On failure the type is V8_NO_TYPE, and every field is zero. */
bool v8_read_object(struct v8_heap *heap, uint64_t pointer, struct v8_object *object);

static inline bool v8_read_typed(struct v8_heap *heap, uint64_t pointer, int type,
				 struct v8_object *object)
{
	return v8_read_object(heap, pointer, object) && object->type == type;
}

/* `offset` is a layout's, and so lies within the head. */
static inline uint64_t v8_field(const struct v8_object *object, int offset)
{
	uint64_t word;

	memcpy(&word, object->head + offset, sizeof(word));
	return word;
}

static inline int32_t v8_int_field(const struct v8_object *object, int offset)
{
	int32_t value;

	memcpy(&value, object->head + offset, sizeof(value));
	return value;
}

static inline bool v8_is_smi(uint64_t word)
{
	return !(uint32_t)word;
}

static inline int32_t v8_smi(uint64_t word)
{
	return (int32_t)(word >> 32);
}

static inline int32_t v8_smi_field(const struct v8_object *object, int offset)
{
	return v8_smi(v8_field(object, offset));
}

/* Reads the word at any offset. */
uint64_t v8_far_field(struct v8_heap *heap, const struct v8_object *object, uint64_t offset);

/* Reads an array of pointers, whether strong, weak or trusted. */
bool v8_read_array(struct v8_heap *heap, uint64_t pointer, struct v8_object *array);

/* Gives 0 for an index outside the array. */
uint64_t v8_element(struct v8_heap *heap, const struct v8_object *array, int64_t index);

/* A zeroed one is empty. */
struct v8_bytes {
	uint8_t *data;
	size_t size;
};

/* Copies a byte array. Gives an empty one for anything else, or for one of many megabytes. */
struct v8_bytes v8_read_bytes(struct v8_heap *heap, uint64_t pointer);

/* The same for an array of any type, whose bytes start at `offset`. */
struct v8_bytes v8_read_contents(struct v8_heap *heap, const struct v8_object *array, int offset);

void v8_bytes_deinit(struct v8_bytes *bytes);
