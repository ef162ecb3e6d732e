#include "base/arena.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/macros.h"

#define SMALLEST_BLOCK (4 * KIB)
#define LARGEST_BLOCK (64 * KIB)

struct arena_block {
	struct arena_block *next;
	size_t used;
	size_t size;
	char data[];
};

void arena_deinit(struct arena *arena)
{
	for (struct arena_block *block; (block = arena->blocks); free(block))
		arena->blocks = block->next;
	arena->bytes = 0;
}

void *arena_take(struct arena *arena, size_t size)
{
	struct arena_block *block = arena->blocks;

	size = ALIGN_UP(size, 8);
	if (!block || block->size - block->used < size) {
		size_t usual = MIN(MAX(arena->bytes, SMALLEST_BLOCK), LARGEST_BLOCK);
		/* A large piece gets its own block, so that the open one is still used. */
		bool is_large = block && size > usual / 4;
		struct arena_block **link = is_large ? &block->next : &arena->blocks;
		size_t room = is_large ? size : MAX(size, usual);

		block = alloc_bytes(sizeof(*block) + room);
		*block = (struct arena_block){ .next = *link, .size = room };
		*link = block;
		arena->bytes += room;
	}
	block->used += size;
	return block->data + block->used - size;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
	char *copy = arena_take(arena, size + 1);

	copy[size] = '\0';
	return size ? memcpy(copy, data, size) : copy;
}

char *arena_string(struct arena *arena, const char *text)
{
	return text ? arena_copy(arena, text, strlen(text)) : NULL;
}
