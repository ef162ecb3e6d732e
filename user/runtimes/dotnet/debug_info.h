/* The JIT's record of which IL each piece of machine code came from. */
#pragma once

#include "base/array.h"
#include "base/block_cache.h"

#define DOTNET_NO_IL UINT32_MAX

/* It holds from its offset in the machine code up to the next one. */
struct dotnet_place {
	uint32_t offset;
	uint32_t il;	  /* or DOTNET_NO_IL */
	uint32_t inlinee; /* whose IL that is */
};

/* The first is the compiled method itself. */
struct dotnet_inlinee {
	uint64_t descriptor;
	uint32_t caller; /* always an earlier one */
	uint32_t il;	 /* of the call, in that */
	struct dotnet_method *method;
};

/* A zeroed one is empty. */
struct dotnet_debug_info {
	ARRAY(struct dotnet_place) places;
	ARRAY(struct dotnet_inlinee) inlinees; /* empty unless the runtime was asked to keep them */
};

struct dotnet_debug_source {
	const struct block_source *bytes;
	uint64_t address;
	bool is_precompiled; /* it has places alone */
	bool is_from_10;     /* .NET 10 packs the places, and has more about patchpoints */
};

/* Leaves it empty if the record is damaged, or has no inlinees and `wants_places` is false. */
void dotnet_debug_info_read(struct dotnet_debug_info *info, struct dotnet_debug_source source,
			    bool wants_places);
void dotnet_debug_info_deinit(struct dotnet_debug_info *info);

/* Gives one with no IL if there is none. */
struct dotnet_place dotnet_debug_info_find(const struct dotnet_debug_info *info, uint32_t offset);
