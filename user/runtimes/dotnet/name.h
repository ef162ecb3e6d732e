/*
 * .NET's names for methods, put as a C# programmer reads them.
 *
 * The C# compiler moves the body of an async method, an iterator, a lambda or a local function to
 * a method of its own naming. That name holds the name of the method in the source, and is turned
 * back into it. What has no counterpart in the source keeps the compiler's name.
 */
#pragma once

#include "runtime/name.h"

/* `signature` is TYPE::METHOD(PARAMETERS), as the runtime logs it. The caller frees the result. */
char *dotnet_name_method(struct slice signature);
