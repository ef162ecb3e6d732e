#include "runtimes/cpython/objects.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/cursor.h"
#include "base/macros.h"
#include "base/text.h"

#define LONGEST_TEXT (16 * KIB)
#define LARGEST_BYTES (16 * MIB)
/* In tp_flags. Subclasses have them too. */
#define IS_BYTES (1 << 27)
#define IS_STRING (1 << 28)
/* A byte of a path that is not UTF-8 is kept as this plus its value. */
#define ESCAPED_BYTES 0xdc00

static bool is_of_type(struct cpython_heap *heap, uint64_t address, enum cpython_type type)
{
	const struct cpython_layout *layout = heap->layout;
	char name[sizeof("code")];

	if (type != CPYTHON_CODE)
		return vm_read_word(heap->memory, address + layout->type_flags) &
		       (type == CPYTHON_STRING ? IS_STRING : IS_BYTES);
	return vm_read(heap->memory, vm_read_word(heap->memory, address + layout->type_name), name,
		       sizeof(name)) &&
	       !memcmp(name, "code", sizeof(name));
}

bool cpython_read_object(struct cpython_heap *heap, uint64_t address, enum cpython_type type,
			 size_t size, struct cpython_copy *copy)
{
	*copy = (struct cpython_copy){ 0 };
	if (!vm_read(heap->memory, address, copy->bytes, size))
		return false;

	uint64_t found = cpython_word(copy->bytes, heap->layout->object_type);

	if (!found || (found != heap->types[type] && !is_of_type(heap, found, type)))
		return false;
	heap->types[type] = found;
	return true;
}

static char *encode(const void *characters, size_t size, size_t width)
{
	if ((width != 1 && width != 2 && width != 4) || size % width)
		return NULL;

	struct cursor cursor = cursor_over(characters, size);
	char *encoded = alloc_bytes(size / width * TEXT_CHARACTER_MAX + 1), *end = encoded;

	while (cursor_left(&cursor)) {
		uint32_t character = (uint32_t)cursor_unsigned(&cursor, width);

		if (character >= ESCAPED_BYTES + 0x80 && character <= ESCAPED_BYTES + 0xff)
			*end++ = (char)(character - ESCAPED_BYTES);
		else
			end += text_encode(character, end);
	}
	*end = '\0';
	return encoded;
}

char *cpython_read_string(struct cpython_heap *heap, uint64_t address, struct cpython_tail *tail)
{
	struct cpython_copy head;

	if (!cpython_read_object(heap, address, CPYTHON_STRING, heap->layout->text_state + 4,
				 &head))
		return NULL;

	struct cpython_text text = cpython_text_of(heap->layout, head.bytes);
	uint64_t start = address + text.offset;

	if (text.size > LONGEST_TEXT)
		return NULL;
	if (text.is_indirect)
		start = vm_read_word(heap->memory, start);

	/* With its terminator, since an empty read would fail. */
	AUTO_FREE uint8_t *characters = vm_read_copy(heap->memory, start, text.size + 1);
	size_t kept = MIN((size_t)text.size, sizeof(tail->words));

	if (!characters)
		return NULL;
	*tail = (struct cpython_tail){ .size = (uint32_t)text.size, .width = text.width };
	memcpy(tail->words, characters + text.size - kept, kept);
	return encode(characters, text.size, text.width);
}

char *cpython_tail_string(const struct cpython_tail *tail)
{
	return tail->size <= sizeof(tail->words) ? encode(tail->words, tail->size, tail->width)
						 : NULL;
}

size_t cpython_bytes_size(struct cpython_heap *heap, uint64_t address)
{
	struct cpython_copy head;

	if (!cpython_read_object(heap, address, CPYTHON_BYTES, heap->layout->bytes_data, &head))
		return 0;

	size_t size = cpython_word(head.bytes, heap->layout->object_length);

	return size <= LARGEST_BYTES ? size : 0;
}
