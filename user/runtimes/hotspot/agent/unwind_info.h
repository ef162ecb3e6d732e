/* UNWINDING_INFO records for HotSpot's code, from the rules that arch/ finds for it. */
#pragma once

#include "runtimes/hotspot/agent/code_cache.h"
#include "runtimes/hotspot/agent/records.h"

/* Adds nothing for code that keeps a frame pointer, or whose prologue is not of a known form. */
void unwind_info_add_compiled(struct records *records, const struct blob *blob, const uint8_t *code,
			      size_t size);

void unwind_info_add_interpreter(struct records *records, size_t size);
