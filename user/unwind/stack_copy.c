#include "unwind/stack_copy.h"

#include <string.h>

#include "base/macros.h"

static bool holds(const struct sample_section *run, uint64_t address, uint64_t size)
{
	return run->size >= size && address - run->address <= run->size - size;
}

static bool read_link(struct stack_copy *copy, uint64_t address, uint64_t *value)
{
	const struct sample_link *links = (const void *)copy->links->bytes;

	for (uint32_t i = copy->next_link; i < copy->links->size / sizeof(*links); i++) {
		uint64_t offset = address - links[i].address;

		if (offset == 0 || offset == WORD_SIZE) {
			copy->next_link = i;
			*value = links[i].words[offset / WORD_SIZE];
			return true;
		}
	}
	return false;
}

/* A page that could not be read was sent as zeros. */
static bool is_hole(const struct sample_section *run, uint64_t address)
{
	uint64_t page = address - address % SAMPLE_PAGE;
	uint64_t start = MAX(page, (uint64_t)run->address) - run->address;
	uint64_t end = MIN(page + SAMPLE_PAGE - run->address, (uint64_t)run->size);

	return !run->bytes[start] &&
	       !memcmp(run->bytes + start, run->bytes + start + 1, end - start - 1);
}

static bool read_word(struct cfi_memory *memory, uint64_t address, uint64_t *value)
{
	struct stack_copy *copy = CONTAINER_OF(memory, struct stack_copy, memory);
	const struct sample *sample = copy->sample;

	copy->ran_out = false;
	for (unsigned tag = 0; tag < SAMPLE_STACK_SECTIONS; tag++) {
		const struct sample_section *run = copy->runs[tag];

		if (!holds(run, address, WORD_SIZE))
			continue;
		memcpy(value, run->bytes + (address - run->address), WORD_SIZE);
		copy->ran_out =
			!*value && sample->flags & SAMPLE_HAS_HOLES && is_hole(run, address);
		return !copy->ran_out;
	}
	if (read_link(copy, address, value))
		return true;
	copy->ran_out = address >= copy->runs[SECTION_STACK]->address &&
			(!sample->stack_base || address < sample->stack_base);
	return false;
}

void stack_copy_init(struct stack_copy *copy, const struct sample *sample)
{
	*copy = (struct stack_copy){
		.memory.read_word = read_word,
		.sample = sample,
		.links = sample_section(sample, SECTION_FRAME_LINKS),
	};
	for (unsigned tag = 0; tag < SAMPLE_STACK_SECTIONS; tag++)
		copy->runs[tag] = sample_section(sample, tag);

	const struct sample_section *stack = copy->runs[SECTION_STACK];

	if (stack->size < WORD_SIZE || (sample->flags & SAMPLE_HAS_HOLES))
		return;
	copy->memory.bytes = stack->bytes;
	copy->memory.address = stack->address;
	copy->memory.reach = stack->size - WORD_SIZE + 1;
	for (uint64_t skip = 0; skip < STACK_COPY_LEAD; skip += STACK_COPY_STRIDE)
		stack_copy_prefetch(copy, stack->address + skip - STACK_COPY_LEAD);
}

bool stack_copy_is_contiguous(const struct stack_copy *copy, uint64_t a, uint64_t b)
{
	for (unsigned tag = 0; tag < SAMPLE_STACK_SECTIONS; tag++)
		if (holds(copy->runs[tag], a, 0) && holds(copy->runs[tag], b, 0))
			return true;
	return false;
}
