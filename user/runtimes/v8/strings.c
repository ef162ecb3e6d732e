#include "runtimes/v8/strings.h"

#include "base/cleanup.h"
#include "base/text.h"

#define DEEPEST_JOIN 128
#define CHUNK (64 * KIB)
#define EXTERNAL_DATA (V8_STRING_RESOURCE + 8)

/* The bits of a string's type. */
enum {
	SEQUENTIAL = 0,
	JOINED = 1,
	EXTERNAL = 2,
	SLICED = 3,
	THIN = 5,
	REPRESENTATION = 7,
	ONE_BYTE = 8,
	UNCACHED = 16, /* only its owner's code knows where its characters are */
};

struct visit {
	struct v8_heap *heap;
	v8_text_visitor *visitor;
	void *context;
};

static bool read_string(struct v8_heap *heap, uint64_t pointer, struct v8_object *string,
			size_t *length)
{
	if (!v8_read_object(heap, pointer, string) || string->type >= V8_FIRST_NON_STRING)
		return false;
	*length = (uint32_t)v8_int_field(string, V8_STRING_LENGTH);
	return true;
}

bool v8_string_length(struct v8_heap *heap, uint64_t string, size_t *length)
{
	struct v8_object object;

	return read_string(heap, string, &object, length);
}

static bool visit_flat(const struct visit *visit, const struct v8_object *string, size_t start,
		       size_t count)
{
	bool is_inside = (string->type & REPRESENTATION) == SEQUENTIAL;
	struct v8_text text = { .is_one_byte = string->type & ONE_BYTE };
	size_t width = text.is_one_byte ? 1 : 2;
	uint64_t address = is_inside ? string->pointer - 1 + V8_STRING_CHARACTERS
				     : v8_field(string, EXTERNAL_DATA);
	AUTO_FREE void *buffer = alloc_bytes(MIN(count, CHUNK) * width);

	for (text.units = buffer; count; start += text.count, count -= text.count) {
		text.count = MIN(count, CHUNK);
		if (is_inside &&
		    V8_STRING_CHARACTERS + (start + count) * width <= sizeof(string->head))
			memcpy(buffer, string->head + V8_STRING_CHARACTERS + start * width,
			       count * width);
		else if (!vm_read(visit->heap->memory, address + start * width, buffer,
				  text.count * width))
			return false;
		visit->visitor(&text, visit->context);
	}
	return true;
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is bounded
static bool visit_range(const struct visit *visit, uint64_t pointer, size_t start, size_t count,
			unsigned depth)
{
	struct v8_object string;
	size_t length, first;

	if (!count)
		return true;
	if (depth++ > DEEPEST_JOIN || !read_string(visit->heap, pointer, &string, &length) ||
	    start + count > length)
		return false;

	uint64_t inner = v8_field(&string, V8_STRING_FIRST_PART);

	switch (string.type & REPRESENTATION) {
	case SEQUENTIAL:
		return visit_flat(visit, &string, start, count);
	case EXTERNAL:
		return !(string.type & UNCACHED) && visit_flat(visit, &string, start, count);
	case THIN:
		return visit_range(visit, inner, start, count, depth);
	case SLICED:
		start += (uint32_t)v8_smi_field(&string, V8_STRING_SLICE_OFFSET);
		return visit_range(visit, inner, start, count, depth);
	case JOINED:
		if (!v8_string_length(visit->heap, inner, &first))
			return false;

		size_t in_first = start < first ? MIN(count, first - start) : 0;

		return visit_range(visit, inner, start, in_first, depth) &&
		       visit_range(visit, v8_field(&string, V8_STRING_SECOND_PART),
				   start + in_first - first, count - in_first, depth);
	default:
		return false;
	}
}

bool v8_string_visit(struct v8_heap *heap, uint64_t string, size_t start, size_t count,
		     v8_text_visitor *visitor, void *context)
{
	struct visit visit = { .heap = heap, .visitor = visitor, .context = context };

	return visit_range(&visit, string, start, count, 0);
}

struct encoder {
	ARRAY(char) out;
	uint16_t lead; /* a surrogate that awaits the other half; or 0 */
};

static void put_character(struct encoder *encoder, uint32_t character)
{
	array_reserve(&encoder->out, encoder->out.count + TEXT_CHARACTER_MAX);
	encoder->out.count += text_encode(character, encoder->out.items + encoder->out.count);
}

static void encode(const struct v8_text *text, void *context)
{
	struct encoder *encoder = context;

	for (size_t i = 0; i < text->count; i++) {
		uint16_t unit = v8_text_unit(text, i), lead = encoder->lead;
		bool is_lead = (unit & 0xfc00) == 0xd800, is_trail = (unit & 0xfc00) == 0xdc00;

		encoder->lead = is_lead ? unit : 0;
		if (lead)
			put_character(encoder,
				      is_trail ? 0x10000 + ((lead & 0x3ff) << 10 | (unit & 0x3ff))
					       : TEXT_REPLACEMENT);
		if (!is_lead && !(lead && is_trail))
			put_character(encoder, unit);
	}
}

char *v8_string_part(struct v8_heap *heap, uint64_t string, size_t start, size_t count)
{
	struct encoder encoder = { 0 };

	if (!v8_string_visit(heap, string, start, count, encode, &encoder)) {
		array_free(&encoder.out);
		return NULL;
	}
	*array_add(&encoder.out) = '\0';
	return encoder.out.items;
}

char *v8_string_copy(struct v8_heap *heap, uint64_t string, size_t limit)
{
	size_t length;

	if (!v8_string_length(heap, string, &length))
		return NULL;
	return v8_string_part(heap, string, 0, MIN(length, limit));
}

char *v8_string_first(struct v8_heap *heap, const uint64_t *choices, size_t count, size_t limit)
{
	struct v8_object object;
	size_t length;

	for (size_t i = 0; i < count; i++) {
		if (read_string(heap, choices[i], &object, &length) && length)
			return v8_string_part(heap, choices[i], 0, MIN(length, limit));
		if (v8_is_pointer(choices[i]) && object.type == V8_NO_TYPE)
			return NULL;
	}
	return alloc_string("");
}
