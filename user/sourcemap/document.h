/* The JSON of a source map, parsed in bounded memory. */
#pragma once

#include <json-c/json.h>

#include "base/error.h"
#include "base/macros.h"

/* A caller need not read more than one byte past this to have the map refused. */
#define SOURCEMAP_MAX_SIZE (64 * MIB)

/* Returns the top object, for json_object_put(). A BOM and a first line of )]}' are skipped. */
struct json_object *sourcemap_document_parse(const char *bytes, size_t size, struct error *error);
