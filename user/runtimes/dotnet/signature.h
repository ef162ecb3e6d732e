/* A method's signature, in the IL assembler's syntax, as the runtime logs it. */
#pragma once

#include "runtimes/dotnet/types.h"

/* The method's name goes between the two parts. Tokens in `blob` are those of `metadata`. */
struct dotnet_signature {
	struct dotnet_writer *out;
	const struct dotnet_metadata *metadata;
	struct cursor blob;
};

/* Returns how many parameters follow. */
uint32_t dotnet_write_result(struct dotnet_signature *signature);
void dotnet_write_parameters(struct dotnet_signature *signature, uint32_t count);
