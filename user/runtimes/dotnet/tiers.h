/* Which tier compiled a piece of code, in the words of the runtime's log. */
#pragma once

#include "runtimes/dotnet/methods.h"

/* Returns NULL if that cannot be told. */
const char *dotnet_tier_find(struct dotnet_process *dotnet, const struct dotnet_method *method,
			     uint64_t descriptor, uint64_t start);
