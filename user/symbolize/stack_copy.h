/* The pieces of stack in a sample, as memory that unwind rules can read. */
#pragma once

#include "cfi/rule.h"
#include "sampler/sample.h"

struct stack_copy {
	struct cfi_memory memory;
	const struct sample *sample;
	const uint8_t *bytes[SAMPLE_SEGMENTS];
	uint32_t next_link; /* where a search of the links starts */
	bool ran_out;	    /* the last read was of stack that exists, but was not copied */
};

void stack_copy_init(struct stack_copy *copy, const struct sample *sample);

/* Whether one segment holds both addresses. */
bool stack_copy_is_contiguous(const struct stack_copy *copy, uint64_t a, uint64_t b);
