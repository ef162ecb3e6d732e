/* The runtime's map of the addresses that hold managed code. */
#pragma once

#include "runtimes/dotnet/process.h"

enum dotnet_range_kind {
	RANGE_OF_HEAP, /* compiled methods, and blocks of stubs */
	RANGE_OF_IMAGE,
	RANGE_OF_PRECODES,
};

struct dotnet_range {
	struct vm_code extent;
	bool is_mortal; /* its code can be freed */
	struct dotnet_lifetime lifetime;
	uint64_t owner; /* its heap, or its module */
	uint64_t map_base;
	uint64_t map;
	struct dotnet_precompiled *precompiled; /* NULL until it is needed */
};

struct dotnet_range *dotnet_range_find(struct dotnet_process *dotnet, uint64_t pc);

/* The start of the last thing in a heap that starts at or before `pc`; or 0. */
uint64_t dotnet_range_find_start(struct dotnet_process *dotnet, const struct dotnet_range *heap,
				 uint64_t pc);
