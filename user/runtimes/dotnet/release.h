/* Which release of .NET a file holds. */
#pragma once

#include "elf/file.h"

struct dotnet_release {
	unsigned major, patch;
	unsigned date; /* of the build, as YYMMDD */
};

bool dotnet_read_release(const struct elf_file *file, struct dotnet_release *release);
