/* The names of classes and modules. */
#pragma once

#include "runtimes/ruby/process.h"

/* Returns NULL unless a constant has named it. The caller frees the name. */
char *ruby_class_name(struct ruby_process *ruby, uint64_t class);
