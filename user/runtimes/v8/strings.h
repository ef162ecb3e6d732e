/* V8's strings, which may be flat, joined, sliced, forwarded, or kept outside the heap. */
#pragma once

#include "runtimes/v8/heap.h"

/* A run of characters: Latin-1 bytes, or UTF-16 units. */
struct v8_text {
	const void *units;
	size_t count;
	bool is_one_byte;
};

static inline uint16_t v8_text_unit(const struct v8_text *text, size_t index)
{
	return text->is_one_byte ? ((const uint8_t *)text->units)[index]
				 : ((const uint16_t *)text->units)[index];
}

typedef void v8_text_visitor(const struct v8_text *text, void *context);

/* Fails for what is not a string. */
bool v8_string_length(struct v8_heap *heap, uint64_t string, size_t *length);

/* Hands over `count` units from `start` on, in order. Fails unless all of them could be read. */
bool v8_string_visit(struct v8_heap *heap, uint64_t string, size_t start, size_t count,
		     v8_text_visitor *visitor, void *context);

/* The same units in UTF-8, or NULL. The caller frees them. */
char *v8_string_part(struct v8_heap *heap, uint64_t string, size_t start, size_t count);

/* A string's first `limit` units in UTF-8, or NULL. The caller frees them. */
char *v8_string_copy(struct v8_heap *heap, uint64_t string, size_t limit);

/*
 * Copies the first choice that is a string and is not empty; "" if none is. Returns NULL if one
 * cannot be read, as while it is being moved.
 */
char *v8_string_first(struct v8_heap *heap, const uint64_t *choices, size_t count, size_t limit);
