/* What the files of this folder give its `struct runtime`. */
#pragma once

#include "vm/reader.h"

extern const struct vm_reader erlang_reader;
