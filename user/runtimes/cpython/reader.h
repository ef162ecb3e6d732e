/* The reader of CPython's memory. docs/internals/cpython.md explains it. */
#pragma once

#include "vm/reader.h"

extern const struct vm_reader cpython_reader;
