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

/*
 * `frame_size` is in bytes, with the return address. Fails, having written nothing, for code that
 * keeps a frame pointer, or whose prologue is not of a known form.
 */
bool hotspot_describe_compiled(struct cfi_writer *out, const uint8_t *code, size_t size,
			       size_t frame_size);
