/* An assembly's PE file, as the runtime has it in memory: section by section, or as it is on disk.
 */
#pragma once

#include "runtimes/dotnet/metadata.h"

#define DOTNET_PDB_ID_SIZE 20

struct dotnet_image {
	struct block_source bytes;
	uint64_t base;
	bool is_flat; /* it is as on disk */
	uint64_t sections;
	uint16_t section_count;
	uint32_t debug_directory[2]; /* its relative address, and its size */
};

/* What an assembly says of its portable PDB. */
struct dotnet_pdb_reference {
	uint8_t id[DOTNET_PDB_ID_SIZE];
	char path[DOTNET_NAME_SIZE];   /* where the compiler wrote it */
	struct dotnet_stream embedded; /* "MPDB", its size and its deflated bytes; or empty */
};

bool dotnet_image_open(struct dotnet_image *image, struct block_source bytes, uint64_t base,
		       struct dotnet_metadata *metadata);

/* Fails if the assembly was built without a portable PDB. */
bool dotnet_image_find_pdb(const struct dotnet_image *image, struct dotnet_pdb_reference *pdb);
