/* Taking apart a name as .NET logs it. The reader makes its names in the same form. */
#pragma once

#include <stdbool.h>

#include "runtime/name.h"

#define DOTNET_STUB "stub"
#define DOTNET_PRECODE "stub Precode"
#define DOTNET_WRITE_BARRIER "stub WriteBarrier"
#define DOTNET_PRECOMPILED "PreJIT"

/* RETURNS [ASSEMBLY] TYPE::METHOD(PARAMETERS)[TIER], or "stub<N> KIND<DETAIL>". */
bool dotnet_parse_name(const char *raw, struct name *name);
