/* Memory for many small things that are all freed at once. */
#pragma once

#include <stddef.h>

/* A zeroed one is empty. */
struct arena {
	struct arena_block *blocks;
	size_t bytes; /* in those */
};

/* The arena can be used again afterwards. */
void arena_deinit(struct arena *arena);

/* The memory is aligned to 8 bytes, and is not cleared. */
void *arena_take(struct arena *arena, size_t size);

/* The copy has a NUL after it. */
void *arena_copy(struct arena *arena, const void *data, size_t size);

/* Gives NULL for NULL. */
char *arena_string(struct arena *arena, const char *text);
