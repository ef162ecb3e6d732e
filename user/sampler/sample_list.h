/* Copies of samples, in the order in which they came. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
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

/* These two keep a count of the bytes in some lists. */

static inline void sample_list_add(struct sample_list *list, size_t *bytes,
				   const struct sample *sample)
{
	struct queued_sample *queued = alloc_bytes(sizeof(*queued) + sample_size(sample));

	memcpy(queued->bytes, sample, sample_size(sample));
	*bytes += sample_size(sample);
	sample_list_push(list, queued);
}

static inline void sample_list_drop_first(struct sample_list *list, size_t *bytes)
{
	*bytes -= sample_size(sample_of(list->first));
	free(sample_list_pop(list));
}
