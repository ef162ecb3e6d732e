#include "base/fifo.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/macros.h"

#define CHUNK_SIZE (256 * KIB)

struct fifo_chunk {
	struct fifo_chunk *next;
	size_t size;
	size_t used;
	size_t pieces;
	char bytes[];
};

void *fifo_take(struct fifo *fifo, size_t size)
{
	struct fifo_chunk *chunk = fifo->newest;

	size = ALIGN_UP(size, 8);
	if (!fifo->oldest || chunk->size - chunk->used < size) {
		chunk = alloc_bytes(sizeof(*chunk) + MAX(size, CHUNK_SIZE));
		*chunk = (struct fifo_chunk){ .size = MAX(size, CHUNK_SIZE) };
		*(fifo->oldest ? &fifo->newest->next : &fifo->oldest) = chunk;
		fifo->newest = chunk;
	}
	chunk->pieces++;
	chunk->used += size;
	return chunk->bytes + chunk->used - size;
}

void fifo_drop(struct fifo *fifo)
{
	struct fifo_chunk *chunk = fifo->oldest;

	if (--chunk->pieces)
		return;
	fifo->oldest = chunk->next;
	free(chunk);
}
