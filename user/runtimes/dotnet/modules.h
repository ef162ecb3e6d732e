/* From the runtime's record of a module to its metadata. */
#pragma once

#include "runtimes/dotnet/emitted.h"
#include "runtimes/dotnet/image.h"
#include "runtimes/dotnet/process.h"

struct dotnet_module {
	uint64_t address;
	uint8_t id[DOTNET_GUID_SIZE];
	struct dotnet_metadata metadata;
	struct dotnet_image image; /* its base is 0 if the module is emitted */
	struct dotnet_emitted emitted;
	bool is_debuggable; /* its code is never optimised */
	bool is_immortal;
	struct dotnet_lifetime lifetime;
};

/* `is_immortal` says that code which is never freed refers to it. Returns NULL on failure. */
const struct dotnet_module *dotnet_module_find(struct dotnet_process *dotnet, uint64_t address,
					       bool is_immortal);

bool dotnet_module_assembly_name(const struct dotnet_module *module, char out[DOTNET_NAME_SIZE]);
