/* A sample as the BPF program sent it. Its stack bytes can hold secrets: never write them out. */
#pragma once

#include <linux/types.h>
#include <stddef.h>
#include <stdint.h>

#include "abi.h"
#include "base/nanoseconds.h"

/* No sample is repeated for longer than this. */
#define SAMPLE_LONGEST_REPEAT (10 * SECOND)

/* The sample is valid only during the call. */
typedef void sample_handler(const struct sample *sample, void *context);

static inline size_t sample_size(const struct sample *sample)
{
	return sizeof(*sample) + sample->data_size;
}

/* Gives an empty section if the sample has none with that tag. */
static inline const struct sample_section *sample_section(const struct sample *sample,
							  enum section_tag tag)
{
	static const struct sample_section absent;

	for (size_t offset = 0; offset < sample->data_size;) {
		const struct sample_section *section = (const void *)(sample->data + offset);

		if (section->tag == tag)
			return section;
		offset += sizeof(*section) + section->size;
	}
	return &absent;
}
