/* All that the CPython reader knows about one process. */
#pragma once

#include "runtimes/cpython/build.h"
#include "runtimes/cpython/objects.h"

#define CPYTHON_NOWHERE SIZE_MAX

struct cpython_process {
	struct vm vm;
	struct cpython_build *build;
	struct cpython_heap heap;
};

static inline struct cpython_process *cpython_process_of(struct vm *vm)
{
	return CONTAINER_OF(vm, struct cpython_process, vm);
}

/* These two take places in the merge's stack. */

static inline bool cpython_is_interpreter(struct cpython_process *python, size_t place)
{
	const struct cached_pc *where = &python->vm.merge.stack->frames.items[place].where;

	return where->is_in_module &&
	       cpython_build_is_interpreter(python->build, python->vm.module,
					    where->address - python->vm.bias);
}

static inline size_t cpython_find_interpreter(struct cpython_process *python, size_t from)
{
	for (size_t i = from; i < python->vm.merge.stack->frames.count; i++)
		if (cpython_is_interpreter(python, i))
			return i;
	return CPYTHON_NOWHERE;
}

extern const struct vm_reader cpython_reader;

/* The reader's begin(). */
void cpython_begin(struct vm *vm, const struct sample *sample, const struct physical_stack *stack);
