#include "runtimes/cpython/greenlet_tasks.h"

#include "base/log.h"
#include "runtimes/cpython/functions.h"
#include "runtimes/cpython/greenlet.h"

/* From greenlet 2, the last of an object's three fields points to its state. */
#define FIELDS_SIZE 24
#define OLD_TOP_FRAME 72
/* Where the top frame is in that state differs a little with each version. */
#define EARLIEST_TOP_FRAME 88
#define LATEST_TOP_FRAME 128

/* Gives 0 unless the greenlet is suspended. */
static uint64_t find_top_frame(struct cpython_snapshot *snapshot, uint64_t greenlet)
{
	const struct cpython_layout *layout = &snapshot->walk.layout;
	struct cpython_greenlets *greenlets = &snapshot->python->greenlets;
	uint64_t size = cpython_snapshot_basic_size(snapshot, greenlets->type);
	uint64_t first = greenlet + OLD_TOP_FRAME, last = first;

	if (size == layout->object_length + (uint64_t)FIELDS_SIZE) {
		uint64_t state = cpython_snapshot_word(snapshot, greenlet + size - 8);

		first = state + EARLIEST_TOP_FRAME;
		last = state + LATEST_TOP_FRAME;
	}
	for (uint64_t i = 0; i <= (last - first) / 8; i++) {
		uint64_t frame = cpython_snapshot_word(snapshot, first + 8 * i);

		if (cpython_snapshot_kind(snapshot, frame) == CPYTHON_FRAME)
			return layout->minor <= 10
				       ? frame
				       : cpython_snapshot_word(snapshot,
							       frame + layout->frame_object_frame);
	}
	return 0;
}

static void reverse(struct cpython_step *steps, size_t count)
{
	for (size_t i = 0; i < count / 2; i++) {
		struct cpython_step step = steps[i];

		steps[i] = steps[count - 1 - i];
		steps[count - 1 - i] = step;
	}
}

/* From 3.12, a greenlet that is switched out links its frames past those on the native stack. */
static enum cpython_reading read_chain(struct cpython_snapshot *snapshot, uint64_t greenlet)
{
	struct cpython_walk *walk = &snapshot->walk;
	struct cpython_step *steps = snapshot->steps;
	uint64_t address = find_top_frame(snapshot, greenlet);

	if (!address)
		return CPYTHON_NOT_SUSPENDED;
	while (address && walk->count < CPYTHON_MOST_STEPS) {
		const uint8_t *frame = cpython_read_frame(walk, address);

		if (!frame ||
		    (walk->layout.minor >= 12 &&
		     frame[walk->layout.frame_entry] >= CPYTHON_OWNED_BY_INTERPRETER) ||
		    !cpython_describe_call(walk, frame, snapshot->chain.code_type,
					   &steps[walk->count++]))
			return CPYTHON_CHANGING;
		address = cpython_word(frame, walk->layout.frame_previous);
	}
	reverse(steps, walk->count);
	steps[walk->count++] = (struct cpython_step){ .kind = CPYTHON_TASK_END };
	if (address)
		return CPYTHON_READ;
	steps[walk->count++] = (struct cpython_step){ .kind = CPYTHON_CHAIN_END };
	return cpython_greenlet_is_task(cpython_function_find(snapshot->python, &steps->identity))
		       ? CPYTHON_READ
		       : CPYTHON_NOT_SUSPENDED;
}

/* From 3.12, the variable that leads to the pools may be in the interpreter's state. */
static bool find_pools(struct cpython_process *python)
{
	const struct elf_file *file = python->vm.module->file;
	struct cpython_pools *pools = &python->greenlets.pools;
	const uint64_t interpreter_start = 16 * KIB;

	pools->pool_size = python->build->layout.minor >= 10 ? 16 * KIB : 4 * KIB;
	pools->anchor = python->modules;
	return cpython_pools_are_found(pools, &python->vm.memory) ||
	       cpython_pools_find(pools, &python->vm.memory, python->interpreter,
				  interpreter_start) ||
	       (file && cpython_pools_find(pools, &python->vm.memory,
					   file->variables.address + python->vm.bias,
					   file->variables_end - file->variables.address));
}

enum vm_look cpython_greenlet_tasks_list(struct cpython_snapshot *snapshot)
{
	struct cpython_process *python = snapshot->python;
	struct cpython_search search = { 0 };

	if (python->warned_greenlets)
		return VM_LOOK_DONE;
	if (!find_pools(python)) {
		/* If they were there before, the table is moving or the process is ending. */
		if (python->greenlets.pools.variable)
			return VM_LOOK_AGAIN;
		log_once(
			&python->warned_greenlets,
			"the suspended greenlets of process %d are left out, since it does not use "
			"Python's own allocator; use a build with the GIL, and unset PYTHONMALLOC",
			python->vm.process->proc.pid);
		return VM_LOOK_DONE;
	}
	cpython_snapshot_set_task_class(snapshot, python->greenlets.type);
	for (EACH_VALUE(type, &snapshot->types))
		cpython_search_add_type(&search, type, cpython_snapshot_basic_size(snapshot, type));

	bool is_done =
		cpython_pools_search(&python->greenlets.pools, &python->vm.memory, &search) &&
		cpython_snapshot_add_chains(snapshot, &search.found, read_chain);

	cpython_search_deinit(&search);
	return is_done ? VM_LOOK_DONE : VM_LOOK_AGAIN;
}
