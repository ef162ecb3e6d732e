/*
 * Memory for pieces that are given back in roughly the order in which they were taken, at far less
 * cost than malloc(). A chunk is freed with its last piece.
 */
#pragma once

#include <stddef.h>

/* A zeroed one is empty, and needs no freeing once every piece has been given back. */
struct chunk_pool {
	struct chunk *newest;
	size_t bytes; /* in all its chunks */
};

/* The piece is aligned to 8 bytes. */
void *chunk_pool_take(struct chunk_pool *pool, size_t size);
void chunk_pool_give_back(struct chunk_pool *pool, void *piece);
