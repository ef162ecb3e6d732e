/* The VM readers that jitprof has. */
#pragma once

#include "vm/reader.h"

/* Each list ends with NULL. */
extern const struct vm_reader *const vm_readers[];
extern const struct vm_reader *const no_vm_readers[];
