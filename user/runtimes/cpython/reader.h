/* The reader of CPython's memory. docs/cpython.md has the whole story. */
#pragma once

#include "vm/reader.h"

extern const struct vm_reader cpython_reader;
