/* ReadyToRun images, whose code was compiled before it was shipped. They are never unloaded. */
#pragma once

#include "runtimes/dotnet/ranges.h"

#define DOTNET_MOST_RECORD_WORDS 3

struct dotnet_precompiled {
	struct block_source bytes;
	uint64_t base;
	uint64_t records; /* one for each part of each method, in order of address */
	uint32_t count;
	uint32_t first_cold;  /* parts from there on lie apart from their methods */
	uint64_t debug_infos; /* or 0 */
	uint64_t entries;     /* the runtime's table from a method's start to its descriptor */
};

/* Returns NULL if the image cannot be read. */
const struct dotnet_precompiled *dotnet_precompiled_of(struct dotnet_process *dotnet,
						       struct dotnet_range *range);

bool dotnet_precompiled_record(const struct dotnet_precompiled *image, uint32_t index,
			       uint32_t record[DOTNET_MOST_RECORD_WORDS]);

/* How many parts start at or before `pc`. */
uint32_t dotnet_precompiled_count_to(const struct dotnet_precompiled *image, uint64_t pc);

/* Moves `*index` back to its method's first part. Returns the method's descriptor, or 0. */
uint64_t dotnet_precompiled_find_method(struct dotnet_process *dotnet,
					const struct dotnet_precompiled *image, uint32_t *index);

/* The address of the debug information for a method's first part; or 0. */
uint64_t dotnet_precompiled_debug_info(const struct dotnet_precompiled *image, uint32_t index);
