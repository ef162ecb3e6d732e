#include "base/chunk_pool.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/macros.h"

#define CHUNK_SIZE (256 * KIB)

struct chunk {
	size_t size;
	size_t used;
	size_t pieces;
	char bytes[];
};

struct piece {
	struct chunk *chunk;
	char bytes[];
};

void *chunk_pool_take(struct chunk_pool *pool, size_t size)
{
	struct chunk *chunk = pool->newest;

	size = sizeof(struct piece) + ALIGN_UP(size, 8);
	if (!chunk || chunk->size - chunk->used < size) {
		chunk = pool->newest = alloc_bytes(sizeof(*chunk) + MAX(size, CHUNK_SIZE));
		*chunk = (struct chunk){ .size = MAX(size, CHUNK_SIZE) };
		pool->bytes += chunk->size;
	}

	struct piece *piece = (void *)(chunk->bytes + chunk->used);

	piece->chunk = chunk;
	chunk->pieces++;
	chunk->used += size;
	return piece->bytes;
}

void chunk_pool_give_back(struct chunk_pool *pool, void *piece)
{
	struct chunk *chunk = CONTAINER_OF(piece, struct piece, bytes)->chunk;

	if (--chunk->pieces)
		return;
	if (chunk == pool->newest)
		pool->newest = NULL;
	pool->bytes -= chunk->size;
	free(chunk);
}
