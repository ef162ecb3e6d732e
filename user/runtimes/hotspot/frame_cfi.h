/*
 * Call frame instructions for HotSpot's code, which uses the frame pointer as an ordinary register.
 *
 * The JVM agent is built with these functions too, so they call nothing but the C library.
 */
#pragma once

#include <stdbool.h>

#include "arch/cfi_writer.h"

/* The rules at a function's first instruction, from which the other two start. */
void hotspot_describe_entry(struct cfi_writer *out);

void hotspot_describe_interpreter(struct cfi_writer *out);

struct hotspot_describer {
	struct cfi_writer *out;
	const uint8_t *code;
	size_t size;
	size_t frame_size; /* in bytes, with the return address */
};

/* Each returns where the one that starts `at` ends; or 0, having written nothing, if none does. */
size_t hotspot_describe_prologue(struct hotspot_describer *describer, size_t at);
size_t hotspot_describe_epilogue(struct hotspot_describer *describer, size_t at);

/* Class checks and stack probes come first, a probe for each page of a large frame. */
#define HOTSPOT_LONGEST_PROLOGUE 512

/* Fails for code that keeps a frame pointer, or whose prologue is not of a known form. */
static inline bool hotspot_describe_compiled(struct hotspot_describer *describer)
{
	size_t body = 0;

	if (describer->frame_size < FRAME_RECORD_SIZE)
		return false;
	for (size_t at = 0; !body && at < describer->size && at < HOTSPOT_LONGEST_PROLOGUE; at++)
		body = hotspot_describe_prologue(describer, at);
	for (size_t at = body; body && at < describer->size;)
		at = hotspot_describe_epilogue(describer, at) ?: at + 1;
	return body;
}
