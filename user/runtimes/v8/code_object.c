#include "runtimes/v8/code_object.h"

#include "base/intern.h"

#define LARGEST_CODE (2 * MIB)
#define PAGE (4 * KIB)
#define KIND_MASK 15
/* In an InstructionStream, and in the wrapper of a Code. */
#define CODE_FIELD 8

static int header_type(const struct v8_layout *layout)
{
	return layout->code_start ? layout->types.instruction_stream : layout->types.code;
}

static enum v8_code_kind kind_of(const struct v8_layout *layout, int number)
{
	switch (number - layout->baseline_kind) {
	case 0:
		return V8_CODE_BASELINE;
	case 1:
		return V8_CODE_MAGLEV;
	case 2:
		return V8_CODE_TURBOFAN;
	}
	switch (number - layout->builtin_kind) {
	case 0:
		return V8_CODE_TRAMPOLINE;
	case 1:
		return V8_CODE_REGEXP;
	case 5:
		return V8_CODE_JS_TO_WASM;
	default:
		return V8_CODE_OTHER;
	}
}

static uint64_t start_of(const struct v8_layout *layout, const struct v8_object *code)
{
	return layout->code_start ? v8_field(code, layout->code_start)
				  : code->pointer - 1 + layout->code_header;
}

uint32_t v8_code_header_read(struct v8_heap *heap, uint64_t start)
{
	struct v8_object header;

	v8_read_object(heap, start - heap->layout->code_header + 1, &header);
	return intern_hash(header.head, heap->layout->code_header);
}

/* `code` has the header. */
static bool read_from_header(struct v8_heap *heap, uint64_t start, struct v8_code_object *code)
{
	const struct v8_layout *layout = heap->layout;
	struct v8_object *object = &code->object;

	code->header = intern_hash(object->head, layout->code_header);
	if (layout->code_start &&
	    !v8_read_typed(heap, v8_field(object, CODE_FIELD), layout->types.code, object))
		return false;
	code->start = start;
	code->size = (uint32_t)v8_int_field(object, layout->code_size);
	code->kind = kind_of(layout, v8_int_field(object, layout->code_flags) & KIND_MASK);
	return start_of(layout, object) == start && code->size && code->size <= LARGEST_CODE;
}

bool v8_code_object_read(struct v8_heap *heap, uint64_t start, struct v8_code_object *code)
{
	return v8_read_typed(heap, start - heap->layout->code_header + 1, header_type(heap->layout),
			     &code->object) &&
	       read_from_header(heap, start, code);
}

/* Steps back to the nearest header. Nothing but its own instructions lies between that and `pc`. */
enum v8_search v8_code_object_find(struct v8_heap *heap, uint64_t pc, struct v8_code_object *code)
{
	const struct v8_layout *layout = heap->layout;
	uint64_t words[(PAGE + V8_OBJECT_HEAD) / sizeof(uint64_t)] = { 0 }, low = UINT64_MAX;

	for (uint64_t start = pc & -(uint64_t)V8_CODE_ALIGNMENT; pc - start < LARGEST_CODE;
	     start -= V8_CODE_ALIGNMENT) {
		uint64_t header = start - layout->code_header;

		if (header < low) {
			low = header & -PAGE;
			if (vm_read_some(heap->memory, low, words, header - low + V8_OBJECT_HEAD) <=
			    header - low)
				break;
		}

		const uint64_t *map = &words[(header - low) / sizeof(uint64_t)];

		if (!v8_is_pointer(*map) || v8_map_type(heap, *map) != header_type(layout))
			continue;
		code->object.pointer = header + 1;
		memcpy(code->object.head, map, sizeof(code->object.head));
		return read_from_header(heap, start, code) && pc - start < code->size ? V8_FOUND
										      : V8_GONE;
	}
	return V8_FOREIGN;
}

uint64_t v8_code_object_start(struct v8_heap *heap, uint64_t pointer)
{
	const struct v8_layout *layout = heap->layout;
	struct v8_object code;

	if (v8_read_typed(heap, pointer, layout->types.code, &code) ||
	    v8_read_typed(heap, v8_field(&code, CODE_FIELD), layout->types.code, &code))
		return start_of(layout, &code);
	return 0;
}
