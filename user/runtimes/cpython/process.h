/* All that the CPython reader knows about one process. */
#pragma once

#include "runtimes/cpython/addresses.h"
#include "runtimes/cpython/build.h"
#include "runtimes/cpython/objects.h"
#include "runtimes/cpython/pools.h"

#define CPYTHON_NOWHERE SIZE_MAX

/* Where asyncio keeps its tasks. It is all zeros until that is known. */
struct cpython_task_lists {
	uint64_t task_type, python_task_type;
	uint64_t set; /* of weak references */
	/* From 3.14: the offsets of a task's node, and of the lists' heads. */
	uint64_t task_node, interpreter_head, thread_head;
};

struct cpython_greenlets {
	uint64_t type; /* 0 until the library is loaded */
	bool has_hub;  /* gevent or eventlet is loaded too */
	struct cpython_pools pools;
};

struct cpython_process {
	struct vm vm;
	struct cpython_build *build;
	struct cpython_heap heap;
	uint64_t gil; /* its address; 0 until a thread has waited for it */

	/* The rest is for tasks. */
	uint64_t interpreter;  /* the main one */
	uint64_t modules;      /* its sys.modules */
	uint64_t module_count; /* when that was last searched */
	unsigned failed_searches;
	uint8_t stale_lists; /* since the last look that was done */
	struct cpython_task_lists asyncio;
	struct cpython_greenlets greenlets;
	bool warned_python_tasks, warned_greenlets;
};

static inline struct cpython_process *cpython_process_of(struct vm *vm)
{
	return CONTAINER_OF(vm, struct cpython_process, vm);
}

static inline struct cpython_capture *cpython_capture_of(struct cpython_process *python)
{
	return (struct cpython_capture *)python->vm.capture.layout;
}

/* Gives 0 if there is none yet. */
static inline uint64_t cpython_find_main_interpreter(struct cpython_process *python)
{
	/* It follows the head of the list. */
	return vm_read_word(&python->vm.memory,
			    cpython_capture_of(python)->runtime + python->vm.bias +
				    python->build->layout.runtime_interpreters + 8);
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

/* The reader's hooks. */
void cpython_begin(struct vm *vm, const struct sample *sample, const struct physical_stack *stack);
enum vm_look cpython_list_tasks(struct vm *vm, struct vm_tasks *tasks);
bool cpython_find_gil(struct vm *vm, const struct sample *sample, uint64_t futex,
		      struct vm_lock *lock);
bool cpython_holds_gil(struct vm *vm, const struct sample *sample,
		       const struct vm_lock_owner *owner);
