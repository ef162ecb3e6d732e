/* From the runtime's descriptor of a method to its name and lines. */
#pragma once

#include "runtimes/dotnet/source_index.h"

struct dotnet_method {
	struct vm_function function;
	const char *logged_name; /* without a tier */
	struct dotnet_lines lines;
	bool is_dynamic;	 /* it has no metadata */
	bool is_never_optimised; /* it, or its assembly, asks for that */
	bool is_optimised_at_once;
};

/* Descriptors lie one after another in a chunk, whose header has what they share. */
static inline uint64_t dotnet_chunk_of(const struct dotnet_process *dotnet, uint64_t address,
				       const struct dotnet_object *descriptor)
{
	return address - dotnet_field(descriptor, DESCRIPTOR_INDEX, 1) * WORD_SIZE -
	       dotnet->layout->offsets[CHUNK_SIZE];
}

/* `is_immortal` says that code which is never freed refers to it. Returns NULL on failure. */
struct dotnet_method *dotnet_method_find(struct dotnet_process *dotnet, uint64_t descriptor,
					 bool is_immortal);

/* A hash of enough to tell a method from any other that takes its descriptor's place. */
uint64_t dotnet_method_identity(struct dotnet_process *dotnet, uint64_t descriptor);
