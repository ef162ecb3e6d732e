#include "runtimes/v8/script_list.h"

/* The table of roots ends within this many words of the root register. */
#define ROOT_WORDS 2048
#define CHUNK_WORDS 2048
/* The first scripts are Node's own, and some of them never die. */
#define FIRST_SCRIPTS 12

/* In a WeakArrayList. */
enum {
	LIST_LENGTH = 16,
	LIST_DATA = 24,
};

uint64_t v8_script_list_first(struct v8_heap *heap, uint64_t pointer)
{
	struct v8_object list, script;

	if (!v8_read_typed(heap, pointer, heap->layout->types.weak_list, &list))
		return 0;
	for (int i = 0; i < MIN(v8_smi_field(&list, LIST_LENGTH), FIRST_SCRIPTS); i++)
		if (v8_read_typed(heap, v8_strengthen(v8_field(&list, LIST_DATA + i * WORD_SIZE)),
				  heap->layout->types.script, &script))
			return script.pointer;
	return 0;
}

uint32_t v8_script_list_find(struct v8_heap *heap, uint64_t root, uint32_t likely)
{
	uint64_t words[ROOT_WORDS];

	if (likely && v8_script_list_first(heap, vm_read_word(heap->memory, root + likely)))
		return likely;

	size_t count = vm_read_some(heap->memory, root, words, sizeof(words)) / WORD_SIZE;

	for (uint32_t i = 0; i < count; i++)
		if (v8_script_list_first(heap, words[i]))
			return i * WORD_SIZE;
	return 0;
}

/* A new function is likeliest to be in a new script, so the search starts at the end. */
bool v8_script_list_has(struct v8_heap *heap, uint64_t slot, uint64_t script, uint32_t *index)
{
	uint64_t words[CHUNK_WORDS];
	struct v8_object list;
	uint64_t pointer = vm_read_word(heap->memory, slot);

	if (v8_strengthen(vm_read_word(heap->memory,
				       pointer - 1 + LIST_DATA + *index * WORD_SIZE)) == script)
		return true;
	if (!v8_read_typed(heap, pointer, heap->layout->types.weak_list, &list))
		return false;
	for (size_t left = (uint32_t)v8_smi_field(&list, LIST_LENGTH); left;) {
		size_t count = MIN(left, CHUNK_WORDS);

		left -= count;
		if (!vm_read(heap->memory, list.pointer - 1 + LIST_DATA + left * WORD_SIZE, words,
			     count * WORD_SIZE))
			break;
		while (count--) {
			*index = (uint32_t)(left + count);
			if (v8_strengthen(words[count]) == script)
				return true;
		}
	}
	return false;
}
