/* The runtime's records of types, and their names as it logs them. */
#pragma once

#include "runtimes/dotnet/modules.h"

#define DOTNET_LONGEST_NAME (16 * KIB)
#define DOTNET_DEEPEST_TYPE 48

/* A name that is being written. Once it has failed, nothing more is read for it. */
struct dotnet_writer {
	struct dotnet_process *dotnet;
	bool is_immortal; /* as for dotnet_module_find() */
	ARRAY(char) text;
	unsigned depth;
	bool failed;
};

/* Where a type is defined. */
struct dotnet_definition {
	const struct dotnet_module *module; /* NULL if it cannot be read */
	uint32_t row;
};

void dotnet_write(struct dotnet_writer *out, const char *text);

/* Fails the writer and returns false unless `holds`. */
static inline bool dotnet_require(struct dotnet_writer *out, bool holds)
{
	out->failed |= !holds;
	return !out->failed;
}

/* The module that a type is unloaded with. */
uint64_t dotnet_type_loader(struct dotnet_process *dotnet, uint64_t type);

struct dotnet_definition dotnet_type_definition(struct dotnet_writer *out, uint64_t type);

/* NAMESPACE.NAME, from a row of TABLE_TYPE_DEF or TABLE_TYPE_REF. */
void dotnet_write_plain_name(struct dotnet_writer *out, const struct dotnet_metadata *metadata,
			     const struct dotnet_row *row, bool escapes);

/* The same for a definition, after each type that it is nested in and a `separator`. */
void dotnet_write_nested_name(struct dotnet_writer *out, const struct dotnet_metadata *metadata,
			      uint32_t type, char separator);

/* As reflection would name it, but with no assemblies. */
void dotnet_write_type(struct dotnet_writer *out, uint64_t type);
