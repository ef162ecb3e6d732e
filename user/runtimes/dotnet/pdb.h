/* Portable PDBs, which lead from an offset in a method's IL to a line of source. */
#pragma once

#include "runtimes/dotnet/image.h"

enum dotnet_pdb_verdict {
	PDB_USABLE,
	PDB_OF_OTHER_BUILD,
	PDB_DAMAGED,
};

/* It holds from its offset up to the next one. */
struct dotnet_point {
	uint32_t offset;
	uint32_t line;
	uint32_t document;
};

typedef ARRAY(struct dotnet_point) dotnet_points;

enum dotnet_pdb_verdict dotnet_pdb_open(struct dotnet_metadata *pdb, struct block_source bytes,
					uint32_t size, const uint8_t id[DOTNET_PDB_ID_SIZE]);

/* Inflates what an assembly embeds. Returns NULL if it is damaged, or with `*size` over `limit`. */
uint8_t *dotnet_pdb_inflate(const struct block_source *bytes, struct dotnet_stream embedded,
			    size_t limit, uint32_t *size);

/* Adds the method's points, less those that the compiler hides. Fails if they are damaged. */
bool dotnet_pdb_read_points(const struct dotnet_metadata *pdb, uint32_t method,
			    dotnet_points *points);

/* Returns NULL if it is damaged. The caller frees it. */
char *dotnet_pdb_document(const struct dotnet_metadata *pdb, uint32_t document);
