/* The reader of PHP. docs/php.md has the whole story. */
#pragma once

#include "vm/reader.h"

extern const struct vm_reader php_reader;
