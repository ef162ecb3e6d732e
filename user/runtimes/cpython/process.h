/* All that the CPython reader knows about one process. */
#pragma once

#include "runtimes/cpython/build.h"
#include "runtimes/cpython/objects.h"

struct cpython_process {
	struct vm vm;
	struct cpython_build *build;
	struct cpython_heap heap;
};

static inline struct cpython_process *cpython_process_of(struct vm *vm)
{
	return CONTAINER_OF(vm, struct cpython_process, vm);
}

extern const struct vm_reader cpython_reader;

/* The reader's begin(). */
void cpython_begin(struct vm *vm, const struct sample *sample, const struct physical_stack *stack);
