/*
 * Where things are in the runtime's structures.
 *
 * From .NET 10 on, the runtime describes nearly all that we need in JSON. 8 and 9 have a table
 * here.
 */
#pragma once

#include "runtimes/dotnet_abi.h"
#include "vm/reader.h"

#define DOTNET_NEWEST_KNOWN 10
/* A structure that is read whole has all that we need of it in so many bytes. */
#define DOTNET_OBJECT_SIZE 96

enum dotnet_field {
	/* These are in structures that are read whole. */
	FRAGMENT_NEXT,
	FRAGMENT_START,
	FRAGMENT_END,
	FRAGMENT_RANGE,
	RANGE_START,
	RANGE_END,
	RANGE_FLAGS,
	RANGE_MODULE,
	RANGE_HEAP,
	HEAP_MAP_BASE,
	HEAP_MAP,
	HEADER_DESCRIPTOR,
	HEADER_PART_COUNT,
	HEADER_PARTS,
	DESCRIPTOR_TOKEN,
	DESCRIPTOR_INDEX,
	DESCRIPTOR_FLAGS,
	DESCRIPTOR_CODE_DATA, /* 0 in .NET 8 */
	DYNAMIC_SIGNATURE,
	DYNAMIC_SIGNATURE_SIZE,
	DYNAMIC_NAME,
	CHUNK_TYPE,
	CHUNK_TOKEN,
	CHUNK_SIZE,
	TYPE_FLAGS,
	TYPE_INSTANCE_SIZE,
	TYPE_MORE_FLAGS,
	TYPE_VIRTUALS,
	TYPE_MODULE,
	TYPE_AUXILIARY,
	TYPE_CANONICAL,
	TYPE_DICTIONARIES,
	DICTIONARIES_COUNT,
	DICTIONARIES_ARGUMENTS,
	PARAMETERISED_TYPE,
	VERSION_CODE,
	VERSION_NEXT,
	WHOLE_FIELDS,

	AUXILIARY_LOADER = WHOLE_FIELDS,
	CODE_DATA_VERSIONS,
	VERSIONS_FIRST,
	MODULE_ALLOCATOR,
	MODULE_ASSEMBLY,
	MODULE_FLAGS,
	MODULE_PRECOMPILED, /* 0 if it must be sought */
	ASSEMBLY_FILE,
	FILE_LAYOUT,
	LAYOUT_BASE,
	PRECOMPILED_HEADER,
	PRECOMPILED_COMPOSITE,
	PRECOMPILED_ENTRIES,
	MAP_BUCKETS,
	THREAD_FRAME,
	DOTNET_FIELDS,
};

/* Addresses are those of the runtime's file. */
struct dotnet_layout {
	unsigned release; /* one more than the newest that we know stands for any later one */
	uint16_t offsets[DOTNET_FIELDS];
	uint64_t variables; /* a table of their addresses, which is filled in as the runtime starts
			     */
	uint64_t range_map; /* 0 if it is in that table */
	struct dotnet_capture capture;
};

/* Places in the table of variables. The second holds up to .NET 9, and the third in 8 alone. */
enum dotnet_variable {
	VARIABLE_RANGE_MAP,
	VARIABLE_COLLECTOR = 18,
	VARIABLE_DOMAIN = 21,
};

enum vm_presence dotnet_layout_load(struct dotnet_layout *layout, const struct elf_file *file,
				    struct error *error);

/* The next two are the steps of that, for tests. */
void dotnet_layout_init(struct dotnet_layout *layout, unsigned release);

/* `globals` gets the places of the collector and of the range map in the descriptor's pointers. */
bool dotnet_layout_describe(struct dotnet_layout *layout, const char *json, uint32_t globals[2],
			    struct error *error);
