/* The live process that writes a dump or a map, as far as reading them needs to know it. */
#pragma once

#include "base/block_cache.h"
#include "base/clock.h"
#include "jit/code.h"

struct jit_writer {
	const struct clock *clock;
	int64_t clock_offset; /* of its time namespace */
	uint32_t pid;	      /* as it sees itself */
	uint64_t started;     /* no record of its own can be older */
	uint64_t executed;    /* older records describe the program that it was before exec() */
	size_t max_bytes;     /* for its code; 0 for JIT_BYTES_MAX */
	struct block_cache *blocks; /* for reading its dumps again; optional */

	/* Where code belongs that another process, `pid`, logged in this one's dump; or NULL. */
	struct timeline *(*route)(struct jit_writer *writer, uint32_t pid, uint64_t address,
				  uint64_t time);
	/* Called for each function once it is in a timeline. Optional, like `route`. */
	void (*on_code)(struct jit_writer *writer, const struct jit_code *code, uint64_t time);
};

/* For these two, `writer` may be NULL. */
static inline uint64_t jit_writer_now(const struct jit_writer *writer)
{
	return writer ? clock_now(writer->clock) : 0;
}

static inline size_t jit_writer_max_bytes(const struct jit_writer *writer)
{
	return writer && writer->max_bytes ? writer->max_bytes : JIT_BYTES_MAX;
}
