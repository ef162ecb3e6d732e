/* What the files of this folder give its `struct runtime`. */
#pragma once

#include "proc/strings.h"
#include "vm/reader.h"

extern const struct vm_reader erlang_reader;

const char *erlang_find_app(struct command *command);
