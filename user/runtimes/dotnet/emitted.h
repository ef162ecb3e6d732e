/* The metadata of a module that the program is building with Reflection.Emit. It keeps growing. */
#pragma once

#include "runtimes/dotnet/metadata.h"
#include "vm/memory.h"

struct dotnet_emitted {
	struct vm_memory *memory;
	uint64_t database;
};

/* `assembly` is the runtime's PEAssembly. The metadata reads through `emitted`. */
bool dotnet_emitted_open(struct dotnet_emitted *emitted, struct vm_memory *memory,
			 uint64_t assembly, struct dotnet_metadata *metadata);
