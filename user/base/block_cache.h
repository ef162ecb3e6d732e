/*
 * A cache of fixed size for small reads of bytes that never change, shared by many files.
 *
 * Neighbouring addresses want the same code and the same unwind data, and a system call for each
 * would cost more than the unwinding.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A zeroed one is empty. */
struct block_cache {
	struct block *blocks;
	uint64_t sources;
};

/* Reads all `size` bytes, or fails. */
typedef bool block_reader(const void *file, uint64_t offset, void *out, size_t size);

struct block_source {
	struct block_cache *cache;
	uint64_t id;
	block_reader *read;
	const void *file;
};

void block_cache_deinit(struct block_cache *cache);

/* A source needs no closing. With a NULL `cache`, every read goes to the file. */
struct block_source block_source_of(struct block_cache *cache, block_reader *read,
				    const void *file);

/* A block_reader, whose `source` is a struct block_source. */
bool block_source_read(const void *source, uint64_t offset, void *out, size_t size);
