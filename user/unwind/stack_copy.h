/* The pieces of stack in a sample, as memory that unwind rules can read. */
#pragma once

#include "cfi/rule.h"
#include "sampler/sample.h"

struct stack_copy {
	struct cfi_memory memory;
	const struct sample *sample;
	const struct sample_section *runs[SAMPLE_STACK_SECTIONS]; /* by tag */
	const struct sample_section *links;
	uint32_t next_link; /* where a search of the links starts */
	bool ran_out;	    /* the last read was of stack that exists, but was not copied */
};

void stack_copy_init(struct stack_copy *copy, const struct sample *sample);

/* Gives 0 for a word that is not in the sample. */
static inline uint64_t stack_copy_word(struct stack_copy *copy, uint64_t address)
{
	uint64_t word;

	return cfi_memory_read(&copy->memory, address, &word) ? word : 0;
}

/* Whether one run of stack bytes holds both addresses. */
bool stack_copy_is_contiguous(const struct stack_copy *copy, uint64_t a, uint64_t b);

#define STACK_COPY_LEAD 768
#define STACK_COPY_STRIDE 192

/*
 * Fetches what lies a few frames on, since the copy may have left the cache. GCC drops a call to a
 * function that only prefetches, unless it must inline it.
 */
__attribute__((always_inline)) static inline void stack_copy_prefetch(const struct stack_copy *copy,
								      uint64_t sp)
{
	uint64_t offset = sp + STACK_COPY_LEAD - copy->memory.address;

	for (unsigned line = 0; line < STACK_COPY_STRIDE; line += ARCH_CACHE_LINE)
		if (offset + line < copy->memory.reach)
			__builtin_prefetch(copy->memory.bytes + offset + line);
}
