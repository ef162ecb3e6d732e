/*
 * The tables and heaps of ECMA-335, as an assembly or a portable PDB has them.
 *
 * Only what is asked for is read, since an assembly's can be many megabytes.
 */
#pragma once

#include "base/array.h"
#include "base/block_cache.h"
#include "base/cursor.h"

#define DOTNET_GUID_SIZE 16
#define DOTNET_MOST_COLUMNS 9
/* The runtime refuses longer names. */
#define DOTNET_NAME_SIZE 1024

/* A token has one of these in its top byte, and a row below. Rows count from 1. */
enum dotnet_table {
	TABLE_MODULE,
	TABLE_TYPE_REF,
	TABLE_TYPE_DEF,
	TABLE_FIELD = 0x04,
	TABLE_METHOD = 0x06,
	TABLE_PARAMETER = 0x08,
	TABLE_EVENT = 0x14,
	TABLE_PROPERTY = 0x17,
	TABLE_MODULE_REF = 0x1a,
	TABLE_TYPE_SPEC,
	TABLE_ASSEMBLY = 0x20,
	TABLE_ASSEMBLY_REF = 0x23,
	TABLE_NESTED_CLASS = 0x29,
	TABLE_DOCUMENT = 0x30,
	TABLE_METHOD_LINES,
	TABLE_COUNT,
};

/* The columns that are used. */
enum {
	COLUMN_MODULE_ID = 2,
	COLUMN_TYPE_REF_SCOPE = 0,
	COLUMN_TYPE_DEF_FLAGS = 0,
	COLUMN_TYPE_NAME = 1, /* in either of those tables */
	COLUMN_TYPE_NAMESPACE = 2,
	COLUMN_METHOD_IMPLEMENTATION = 1,
	COLUMN_METHOD_NAME = 3,
	COLUMN_METHOD_SIGNATURE = 4,
	COLUMN_ASSEMBLY_NAME = 7,
	COLUMN_ASSEMBLY_REF_NAME = 6,
	COLUMN_METHOD_LINES_DOCUMENT = 0,
	COLUMN_METHOD_LINES_POINTS = 1,
};

struct dotnet_stream {
	uint64_t start;
	uint32_t size;
};

struct dotnet_metadata {
	struct block_source bytes;
	struct dotnet_stream strings, blobs, guids, pdb;
	uint8_t wide_heaps; /* a bit for each whose indexes take 4 bytes: strings, guids, blobs */
	bool is_all_wide;   /* every index takes 4 bytes */
	uint32_t rows[TABLE_COUNT];
	uint64_t tables[TABLE_COUNT];
};

struct dotnet_row {
	uint32_t columns[DOTNET_MOST_COLUMNS];
};

/* `root` is where the signature "BSJB" is in `bytes`. */
bool dotnet_metadata_open(struct dotnet_metadata *metadata, struct block_source bytes,
			  struct dotnet_stream root);

bool dotnet_metadata_row(const struct dotnet_metadata *metadata, enum dotnet_table table,
			 uint32_t number, struct dotnet_row *row);
bool dotnet_metadata_string(const struct dotnet_metadata *metadata, uint32_t index,
			    char out[DOTNET_NAME_SIZE]);

/* Returns NULL if it is damaged or over `limit` bytes. The caller frees it. */
uint8_t *dotnet_metadata_blob(const struct dotnet_metadata *metadata, uint32_t index, size_t limit,
			      struct cursor *blob);

/* What tells one build of a module from every other. */
bool dotnet_metadata_id(const struct dotnet_metadata *metadata, uint8_t id[DOTNET_GUID_SIZE]);

/* The row of the type that another is nested in; or 0. */
uint32_t dotnet_metadata_outer_type(const struct dotnet_metadata *metadata, uint32_t type);

/* The compressed integers that blobs are made of. */
uint32_t dotnet_take_unsigned(struct cursor *blob);
int32_t dotnet_take_signed(struct cursor *blob);
