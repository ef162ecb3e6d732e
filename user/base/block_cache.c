#include "base/block_cache.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/macros.h"

#define BLOCK_SIZE 2048
#define BLOCK_COUNT 1024

struct block {
	uint64_t source; /* 0 if it is free */
	uint64_t number;
	uint8_t bytes[BLOCK_SIZE];
};

void block_cache_deinit(struct block_cache *cache)
{
	free(cache->blocks);
	cache->blocks = NULL;
}

struct block_source block_source_of(struct block_cache *cache, block_reader *read, const void *file)
{
	return (struct block_source){ cache, cache ? ++cache->sources : 0, read, file };
}

/* Returns NULL unless the whole block is there, as a file's last seldom is. */
static const struct block *find_block(const struct block_source *source, uint64_t number)
{
	struct block_cache *cache = source->cache;
	uint64_t hash = (number + (source->id << 40)) * 0x9e3779b97f4a7c15 >> 40;

	if (!cache->blocks)
		cache->blocks = alloc_zeroed(BLOCK_COUNT, sizeof(*cache->blocks));

	struct block *block = &cache->blocks[hash % BLOCK_COUNT];

	if (block->source == source->id && block->number == number)
		return block;
	block->source = 0;
	if (!source->read(source->file, number * BLOCK_SIZE, block->bytes, BLOCK_SIZE))
		return NULL;
	block->source = source->id;
	block->number = number;
	return block;
}

bool block_source_read(const void *context, uint64_t offset, void *out, size_t size)
{
	const struct block_source *source = context;
	bool is_cached = source->cache && size <= 2 * BLOCK_SIZE;

	for (const struct block *block;
	     is_cached && size && (block = find_block(source, offset / BLOCK_SIZE));) {
		size_t skip = offset % BLOCK_SIZE, part = MIN(size, BLOCK_SIZE - skip);

		out = mempcpy(out, block->bytes + skip, part);
		offset += part;
		size -= part;
	}
	return !size || source->read(source->file, offset, out, size);
}
