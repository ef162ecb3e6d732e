/* The limit on a source map that its callers need to know. docs/internals/formats.md lists them
 * all. */
#pragma once

#include "base/macros.h"

/* A caller need not read more than one byte past this to have the map refused. */
#define SOURCEMAP_MAX_SIZE (64 * MIB)
