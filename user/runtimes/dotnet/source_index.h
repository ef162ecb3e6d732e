/* Finding an assembly's PDB, and a method's lines in it. */
#pragma once

#include "runtimes/dotnet/modules.h"

/* It holds from its offset in the IL up to the next one. */
struct dotnet_line {
	uint32_t il;
	uint32_t number;
	const char *file;
};

/* A zeroed one is empty. */
struct dotnet_lines {
	ARRAY(struct dotnet_line) sorted;
};

/* They are kept in the process's cache. If there are none, the user may be told why. */
struct dotnet_lines dotnet_lines_read(struct dotnet_process *dotnet,
				      const struct dotnet_module *module, uint32_t method);

/* Gives line 0 and no file if there is none. */
struct dotnet_line dotnet_lines_find(const struct dotnet_lines *lines, uint32_t il);

/* Call this before the process's cache is emptied. */
void dotnet_source_indexes_close(struct dotnet_process *dotnet);
