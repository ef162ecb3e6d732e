/* The reader of V8, as Node builds it. docs/internals/v8.md has the whole story. */
#pragma once

#include "vm/reader.h"

extern const struct vm_reader v8_reader;
