/* Copies of samples, in the order in which they came. Each is a piece of a chunk pool. */
#pragma once

#include <string.h>

#include "base/chunk_pool.h"
#include "sampler/sample.h"

struct queued_sample {
	struct queued_sample *next;
	uint64_t bytes[];
};

/* A zeroed one is empty. */
struct sample_list {
	struct queued_sample *first;
	struct queued_sample *last;
};

static inline const struct sample *sample_of(const struct queued_sample *queued)
{
	return (const struct sample *)queued->bytes;
}

static inline void sample_list_push(struct sample_list *list, struct queued_sample *queued)
{
	queued->next = NULL;
	*(list->first ? &list->last->next : &list->first) = queued;
	list->last = queued;
}

/* Returns NULL if the list is empty. */
static inline struct queued_sample *sample_list_pop(struct sample_list *list)
{
	struct queued_sample *first = list->first;

	if (first)
		list->first = first->next;
	return first;
}

static inline void sample_list_push_copy(struct sample_list *list, struct chunk_pool *memory,
					 const struct sample *sample)
{
	struct queued_sample *queued =
		chunk_pool_take(memory, sizeof(*queued) + sample_size(sample));

	memcpy(queued->bytes, sample, sample_size(sample));
	sample_list_push(list, queued);
}
