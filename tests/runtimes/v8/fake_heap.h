/* Makes V8's objects in a buffer, in any layout that the reader knows. */
#pragma once

#include "runtimes/v8/heap.h"
#include "unit/vm_scene.h"

#define HEAP_BASE 0x1000000
#define HEAP_SIZE (16 * KIB)
#define OUTSIDE_BASE 0x4000000

enum {
	ONE_BYTE_STRING = 8,
	TWO_BYTE_STRING = 0,
	JOINED_STRING = 9,
	EXTERNAL_STRING = 2,
	EXTERNAL_ONE_BYTE_STRING = 10,
	SLICED_STRING = 11,
	THIN_STRING = 13,
};

struct fake_heap {
	struct v8_layout layout;
	size_t used;
	uint64_t meta_map;
	uint64_t undefined;
	uint8_t bytes[HEAP_SIZE];
	const void *outside; /* for a text that is too long for the heap */
	size_t outside_size;
};

static inline size_t read_fake_heap(void *source, uint64_t address, void *out, size_t size)
{
	struct fake_heap *heap = source;

	if (address >= OUTSIDE_BASE)
		return vm_scene_read(heap->outside, heap->outside_size, OUTSIDE_BASE, address, out,
				     size);
	return vm_scene_read(heap->bytes, HEAP_SIZE, HEAP_BASE, address, out, size);
}

static inline uint64_t smi(int32_t value)
{
	return (uint64_t)(uint32_t)value << 32;
}

/* `base` is an address, or a pointer to an object. */
static inline void put_bytes(struct fake_heap *heap, uint64_t base, int offset, const void *data,
			     size_t size)
{
	memcpy(heap->bytes + ((base & ~1ULL) - HEAP_BASE) + offset, data, size);
}

static inline void put_word(struct fake_heap *heap, uint64_t base, int offset, uint64_t word)
{
	put_bytes(heap, base, offset, &word, sizeof(word));
}

static inline void put_int(struct fake_heap *heap, uint64_t base, int offset, int32_t value)
{
	put_bytes(heap, base, offset, &value, sizeof(value));
}

static inline uint64_t add_memory(struct fake_heap *heap, const void *data, size_t size)
{
	uint64_t address = HEAP_BASE + heap->used;

	if (data)
		put_bytes(heap, address, 0, data, size);
	heap->used += ALIGN_UP(size, 8);
	return address;
}

static inline uint64_t add_map(struct fake_heap *heap, int type)
{
	uint64_t map = add_memory(heap, NULL, 16) + 1;

	put_word(heap, map, 0, heap->meta_map ? heap->meta_map : map);
	put_int(heap, map, V8_MAP_TYPE, type);
	return map;
}

static inline uint64_t add_object(struct fake_heap *heap, int type, size_t size)
{
	uint64_t map = add_map(heap, type), object = add_memory(heap, NULL, size) + 1;

	put_word(heap, object, 0, map);
	return object;
}

static inline void fake_heap_init(struct fake_heap *heap, const struct v8_layout *version)
{
	int *types = (int *)&heap->layout.types;

	/* It starts with room for the header of a page. */
	*heap = (struct fake_heap){ .layout = *version, .used = 256 };
	for (size_t i = 0; i < sizeof(heap->layout.types) / sizeof(*types); i++)
		types[i] = 130 + (int)i;
	if (!version->regexp_prefix)
		heap->layout.types.regexp_data = heap->layout.types.shared_wrapper = 0;
	heap->layout.wasm_frame = 4;
	heap->meta_map = add_map(heap, heap->layout.types.map);
	heap->undefined = add_object(heap, heap->layout.types.oddball, 8);
}

/* `first` and `second` are its two words after the length. */
static inline uint64_t add_indirect_string(struct fake_heap *heap, int type, int32_t length,
					   uint64_t first, uint64_t second)
{
	uint64_t string = add_object(heap, type, 32);

	put_int(heap, string, 12, length);
	put_word(heap, string, 16, first);
	put_word(heap, string, 24, second);
	return string;
}

static inline uint64_t add_text(struct fake_heap *heap, const char *text)
{
	uint64_t string = add_object(heap, ONE_BYTE_STRING, 16 + strlen(text));

	put_int(heap, string, 12, (int32_t)strlen(text));
	put_bytes(heap, string, 16, text, strlen(text));
	return string;
}

/* The heap has one such string at a time. Its units are of one byte or two, and are not copied. */
static inline uint64_t add_long_text(struct fake_heap *heap, const void *units, size_t count,
				     size_t width)
{
	heap->outside = units;
	heap->outside_size = count * width;
	return add_indirect_string(heap, width == 1 ? EXTERNAL_ONE_BYTE_STRING : EXTERNAL_STRING,
				   (int32_t)count, 0, OUTSIDE_BASE);
}

static inline uint64_t add_array(struct fake_heap *heap, int type, size_t length, const void *data,
				 size_t size)
{
	uint64_t array = add_object(heap, type, V8_ARRAY_DATA + size);

	put_word(heap, array, V8_ARRAY_LENGTH, smi((int32_t)length));
	put_bytes(heap, array, V8_ARRAY_DATA, data, size);
	return array;
}

static inline uint64_t add_pointers(struct fake_heap *heap, const uint64_t *words, size_t count)
{
	return add_array(heap, heap->layout.types.fixed_array, count, words, 8 * count);
}

static inline uint64_t add_bytes(struct fake_heap *heap, const void *data, size_t size)
{
	return add_array(heap, heap->layout.types.byte_array, size, data, size);
}

static inline uint64_t pack_position(int in_script, int inlining)
{
	return (uint64_t)(in_script + 1) << 1 | (uint64_t)(inlining + 1) << 31;
}

static inline uint8_t *put_leb128(uint8_t *out, uint64_t value)
{
	for (; value > 127; value >>= 7)
		*out++ = (uint8_t)(value | 128);
	*out = (uint8_t)value;
	return out + 1;
}

/* A table with one position for the entry, and a later one from `offset` on. */
static inline uint64_t add_positions(struct fake_heap *heap, uint64_t first, uint64_t offset,
				     uint64_t second)
{
	int shift = heap->layout.has_wide_position_flags ? 2 : 1;
	uint8_t table[40], *end = put_leb128(put_leb128(table, 0), 2 * first);

	end = put_leb128(put_leb128(end, (offset + 1) << shift), 2 * (second - first));
	return add_bytes(heap, table, (size_t)(end - table));
}

/* Returns the Code, which has 64 bytes of instructions at `*start`. */
static inline uint64_t add_code(struct fake_heap *heap, int kind, uint64_t *start)
{
	const struct v8_layout *layout = &heap->layout;
	int type = layout->code_start ? layout->types.instruction_stream : layout->types.code;

	while ((heap->used + 16 + (size_t)layout->code_header) % V8_CODE_ALIGNMENT)
		heap->used += 8;

	uint64_t header = add_object(heap, type, (size_t)layout->code_header + 64), code = header;

	*start = header - 1 + layout->code_header;
	if (layout->code_start) {
		code = add_object(heap, layout->types.code, 64);
		put_word(heap, header, 8, code);
		put_word(heap, code, layout->code_start, *start);
	}
	put_int(heap, code, layout->code_size, 64);
	put_int(heap, code, layout->code_flags, kind);
	return code;
}
