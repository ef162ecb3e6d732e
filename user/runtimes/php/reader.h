/* The reader of PHP. docs/internals/php.md explains it. */
#pragma once

#include "vm/reader.h"

extern const struct vm_reader php_reader;
