/* All that the CPython reader knows about one process. */
#pragma once

#include "runtimes/cpython/build.h"
#include "runtimes/cpython/functions.h"

#define CPYTHON_FIRST_WITH_JIT 13

struct cpython_call {
	const struct cpython_function *function; /* NULL if unknown */
	struct vm_code code;
};

/* The calls that run in one native frame of the interpreter. */
struct cpython_group {
	size_t end;		/* in `calls`. It starts where the last ends */
	uint64_t stack_address; /* in that frame; 0 if unknown */
	/* It stands for the physical frames from `first` to `last`, and is shown at `place`. */
	size_t first, place, last;
};

struct cpython_process {
	struct vm vm;
	struct process *process;
	struct cpython_build *build;
	struct vm_context *context;
	size_t charged; /* to the context */
	struct cpython_heap heap;
	struct cpython_functions functions;

	/* The sample that is being expanded, from the leaf. */
	const struct physical_stack *stack;
	ARRAY(struct cpython_call) calls;
	ARRAY(struct cpython_group) groups;
	bool reaches_root;
	size_t placed; /* so many groups have a physical frame */
	size_t next_group;
	size_t next_call;
};

static inline struct cpython_process *cpython_process_of(struct vm *vm)
{
	return CONTAINER_OF(vm, struct cpython_process, vm);
}

/* Whether the sample's physical frame at `index` is the interpreter's. */
bool cpython_is_interpreter(struct cpython_process *python, size_t index);

/* These are the reader's functions of the same names. */
void cpython_begin(struct vm *vm, const struct sample *sample, const struct physical_stack *stack);
bool cpython_expand(struct vm *vm, const struct physical_frame *frame, struct vm_expansion *out);
void cpython_expand_rest(struct vm *vm, struct vm_expansion *out);
