/* The piece of .NET's code that was at an address when the sample was taken. */
#pragma once

#include "runtimes/dotnet/debug_info.h"
#include "runtimes/dotnet/methods.h"
#include "runtimes/dotnet/ranges.h"

enum dotnet_code_kind {
	CODE_OF_JIT,
	CODE_OF_IMAGE, /* only one part of a method */
	CODE_OF_STUB,
};

struct dotnet_part {
	uint32_t offset;
	struct cursor unwind_data;
};

struct dotnet_code {
	struct vm_code code;
	struct dotnet_range *range;
	struct dotnet_lifetime lifetime;
	uint64_t identity; /* of code that can be freed */
	struct block_source bytes;
	ARRAY(struct dotnet_part) parts;
	uint32_t record; /* its place in its image */
	const char *stub_name;

	/* dotnet_code_describe() sets these. */
	struct dotnet_method *method;
	const char *tier;
	uint64_t entry; /* which the offsets of its places count from */
	struct dotnet_debug_info debug_info;
};

/* What is there now; or NULL. `hint` is what was last there, if that is known. */
struct dotnet_code *dotnet_code_find(struct dotnet_process *dotnet, uint64_t pc,
				     struct vm_code *hint);

/* Returns NULL if there is none, or if it may have come since the sample. */
struct dotnet_code *dotnet_code_at(struct dotnet_process *dotnet, const struct cached_pc *where);

/* Fails if the method cannot be named. */
bool dotnet_code_describe(struct dotnet_process *dotnet, struct dotnet_code *code);

/* Returns NULL if it cannot be named. */
struct dotnet_method *dotnet_code_inlinee(struct dotnet_process *dotnet, struct dotnet_code *code,
					  uint32_t inlinee);

/* Some stubs lie outside every range. Returns NULL unless one of those is there. */
const char *dotnet_name_loose_stub(struct dotnet_process *dotnet, const struct cached_pc *where);
