/* The names of IDs, such as those of methods. Ruby never frees one that a method has had. */
#pragma once

#include "runtimes/ruby/process.h"

/* Returns NULL, or a name that the caller frees. */
char *ruby_symbol_name(struct ruby_process *ruby, uint64_t id);
