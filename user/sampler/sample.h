/* A sample as the BPF program sent it. Its stack bytes can hold secrets: never write them out. */
#pragma once

#include <linux/types.h>
#include <stddef.h>
#include <stdint.h>

#include "abi.h"

static inline size_t sample_size(const struct sample *sample)
{
	return sizeof(*sample) + sample->data_size;
}

static inline const uint64_t *sample_kernel_frames(const struct sample *sample)
{
	return (const uint64_t *)sample->data;
}

/* Past the last segment come the links. */
static inline const uint8_t *sample_segment_bytes(const struct sample *sample, unsigned index)
{
	const uint8_t *bytes = sample->data + sample->kernel_frames * sizeof(uint64_t);

	for (unsigned i = 0; i < index; i++)
		bytes += sample->segments[i].size;
	return bytes;
}

static inline const struct sample_link *sample_links(const struct sample *sample)
{
	return (const struct sample_link *)sample_segment_bytes(sample, SAMPLE_SEGMENTS);
}
