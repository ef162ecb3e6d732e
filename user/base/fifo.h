/* Memory that is given back in the order in which it was taken, at far less cost than malloc(). */
#pragma once

#include <stddef.h>

/* A zeroed one is empty, and needs no freeing once every piece has been given back. */
struct fifo {
	struct fifo_chunk *oldest;
	struct fifo_chunk *newest;
};

/* The piece is aligned to 8 bytes. */
void *fifo_take(struct fifo *fifo, size_t size);

/* Gives back the oldest piece. */
void fifo_drop(struct fifo *fifo);
