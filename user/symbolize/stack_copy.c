#include "symbolize/stack_copy.h"

#include <string.h>

#include "base/macros.h"

/* The segment that starts at the thread's stack pointer. */
#define MAIN_SEGMENT 1

static bool holds(const struct sample_segment *segment, uint64_t address, uint64_t size)
{
	return segment->size >= size && address - segment->address <= segment->size - size;
}

static bool read_link(struct stack_copy *copy, uint64_t address, uint64_t *value)
{
	const struct sample_link *links = sample_links(copy->sample);

	for (uint32_t i = copy->next_link; i < copy->sample->links; i++) {
		uint64_t offset = address - links[i].address;

		if (offset == 0 || offset == WORD_SIZE) {
			copy->next_link = i;
			*value = links[i].words[offset / WORD_SIZE];
			return true;
		}
	}
	return false;
}

static bool read_word(struct cfi_memory *memory, uint64_t address, uint64_t *value)
{
	struct stack_copy *copy = CONTAINER_OF(memory, struct stack_copy, memory);
	const struct sample *sample = copy->sample;

	copy->ran_out = false;
	for (unsigned i = 0; i < SAMPLE_SEGMENTS; i++) {
		if (!holds(&sample->segments[i], address, WORD_SIZE))
			continue;
		memcpy(value, copy->bytes[i] + (address - sample->segments[i].address), WORD_SIZE);
		return *value || !(sample->flags & SAMPLE_HAS_HOLES);
	}
	if (read_link(copy, address, value))
		return true;
	copy->ran_out = address >= sample->segments[MAIN_SEGMENT].address &&
			(!sample->stack_base || address < sample->stack_base);
	return false;
}

void stack_copy_init(struct stack_copy *copy, const struct sample *sample)
{
	*copy = (struct stack_copy){ .memory = { read_word }, .sample = sample };
	for (unsigned i = 0; i < SAMPLE_SEGMENTS; i++)
		copy->bytes[i] = sample_segment_bytes(sample, i);

	const struct sample_segment *stack = &sample->segments[MAIN_SEGMENT];

	if (stack->size < WORD_SIZE || (sample->flags & SAMPLE_HAS_HOLES))
		return;
	copy->memory.bytes = copy->bytes[MAIN_SEGMENT];
	copy->memory.address = stack->address;
	copy->memory.reach = stack->size - WORD_SIZE + 1;
	for (uint64_t skip = 0; skip < STACK_COPY_LEAD; skip += STACK_COPY_STRIDE)
		stack_copy_prefetch(copy, stack->address + skip - STACK_COPY_LEAD);
}

bool stack_copy_is_contiguous(const struct stack_copy *copy, uint64_t a, uint64_t b)
{
	for (unsigned i = 0; i < SAMPLE_SEGMENTS; i++)
		if (holds(&copy->sample->segments[i], a, 0) &&
		    holds(&copy->sample->segments[i], b, 0))
			return true;
	return false;
}
