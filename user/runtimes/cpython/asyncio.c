#include "runtimes/cpython/asyncio.h"

#include "base/cleanup.h"
#include "base/log.h"

#define FIRST_WITH_LISTS 14
#define MOST_TASKS 250000
#define LARGEST_SET (1 << 21)
#define MOST_THREADS 4096
#define MOST_SEEKING_TURNS 64
#define MOST_RETREATS 256
#define LARGEST_TASK 512

/* The section .AsyncioDebug. */
struct description {
	uint64_t task_size, unused[4], task_coroutine, task_node;
	uint64_t interpreter_size, interpreter_tasks;
	uint64_t thread_size, thread_loop, thread_task, thread_tasks;
};

/* The section is in the file that has the Task's destructor. */
static bool read_description(struct cpython_snapshot *snapshot, uint64_t task_type,
			     struct description *description)
{
	uint64_t destructor =
		cpython_snapshot_word(snapshot, task_type + snapshot->walk.layout.type_name + 24);
	struct module *module = module_of(
		timeline_find_past(&snapshot->python->vm.process->space, destructor, UINT64_MAX));
	uint64_t address = module ? elf_file_find_section(module->file, ".AsyncioDebug") : 0;

	return address && elf_file_read(module->file, address, description, sizeof(*description));
}

/* A task's own fields come last. Those before them have changed within a minor version. */
static uint64_t find_coroutine(unsigned minor, uint64_t task_size)
{
	return task_size - (minor <= 10 ? 32 : minor <= 12 ? 40 : 24);
}

bool cpython_asyncio_find(struct cpython_snapshot *snapshot, uint64_t globals)
{
	struct cpython_walk *walk = &snapshot->walk;
	uint64_t task_type = cpython_snapshot_look_up(snapshot, globals, "_CTask");
	uint64_t weak_set = cpython_snapshot_look_up(
		snapshot, globals, walk->layout.minor >= 12 ? "_scheduled_tasks" : "_all_tasks");
	struct cpython_asyncio asyncio = {
		.globals = globals,
		.current_tasks = cpython_snapshot_look_up(snapshot, globals, "_current_tasks"),
	};
	struct description found = { .task_size =
					     cpython_snapshot_basic_size(snapshot, task_type) };
	/* From 3.14, attributes are in the order of their names, and `data` is the second. */
	uint64_t set = cpython_read_word(walk, cpython_find_attributes(walk, weak_set) +
						       (walk->layout.minor >= 14 ? 8 : 0));

	found.task_coroutine = find_coroutine(walk->layout.minor, found.task_size);
	if (!task_type || cpython_snapshot_kind(snapshot, set) != CPYTHON_SET ||
	    (walk->layout.minor >= FIRST_WITH_LISTS &&
	     !read_description(snapshot, task_type, &found)) ||
	    found.task_coroutine > LARGEST_TASK || found.thread_task > UINT16_MAX)
		return false;
	asyncio.task_coroutine = (uint16_t)found.task_coroutine;
	asyncio.thread_task = (uint16_t)found.thread_task;
	cpython_capture_of(snapshot->python)->asyncio = snapshot->chain.asyncio = asyncio;
	snapshot->python->asyncio = (struct cpython_task_lists){
		.task_type = task_type,
		.python_task_type = cpython_snapshot_look_up(snapshot, globals, "_PyTask"),
		.set = set,
		.task_node = found.task_node,
		.interpreter_head = found.interpreter_tasks,
		.thread_head = found.thread_tasks,
	};
	return true;
}

/* `tasks` is empty. An entry is a weak reference and its hash, or -1 once it is removed. */
static enum vm_look add_set(struct cpython_snapshot *snapshot, struct cpython_addresses *tasks)
{
	struct cpython_walk *walk = &snapshot->walk;
	struct vm_memory *memory = &snapshot->python->vm.memory;
	uint64_t set = snapshot->python->asyncio.set;
	uint64_t mask = cpython_read_word(walk, set + walk->layout.set_mask);
	uint64_t address = cpython_read_word(walk, set + walk->layout.set_table);

	if (mask >= LARGEST_SET)
		return VM_LOOK_TOO_LARGE;

	AUTO_FREE uint64_t *table = vm_read_copy(memory, address, 16 * (mask + 1));

	if (!table || vm_read_word(memory, set + walk->layout.set_table) != address)
		return VM_LOOK_AGAIN;
	for (size_t i = 0; i <= mask; i++)
		if (table[2 * i] && table[2 * i + 1] != UINT64_MAX)
			*array_add(tasks) = table[2 * i];
	if (tasks->count >= MOST_TASKS)
		return VM_LOOK_TOO_LARGE;
	/* The table's order is random, and would read each block many times. */
	cpython_addresses_sort(tasks);
	for (size_t i = 0; i < tasks->count; i++)
		tasks->items[i] = cpython_first_field(walk, tasks->items[i]);
	return VM_LOOK_DONE;
}

/*
 * The list changes meanwhile, and an ended task's node is soon a new task's, at the far end. So the
 * nodes are read afresh, and where one does not point back, the walk goes back by a node.
 */
static bool add_list(struct cpython_snapshot *snapshot, uint64_t head,
		     struct cpython_addresses *tasks)
{
	struct vm_memory *memory = &snapshot->python->vm.memory;
	const uint64_t offset = snapshot->python->asyncio.task_node;
	const size_t first = tasks->count;
	uint64_t last = head, node = vm_read_word(memory, head);

	for (int retreats = 0; retreats < MOST_RETREATS && tasks->count < MOST_TASKS;) {
		struct {
			uint64_t next, previous;
		} links;

		if (node == head)
			return true;
		if (vm_read(memory, node, &links, sizeof(links)) && links.previous == last) {
			*array_add(tasks) = node - offset;
			last = node;
			node = links.next;
			continue;
		}
		retreats++;
		tasks->count -= tasks->count > first;
		last = tasks->count > first ? tasks->items[tasks->count - 1] + offset : head;
		node = vm_read_word(memory, last);
	}
	return false;
}

/* A thread that ends leaves its tasks to the interpreter. Fails if a list changed too much. */
static bool add_lists(struct cpython_snapshot *snapshot, struct cpython_addresses *tasks)
{
	const struct cpython_layout *layout = &snapshot->walk.layout;
	const struct cpython_task_lists *lists = &snapshot->python->asyncio;
	uint64_t interpreter = snapshot->python->interpreter;
	uint64_t thread =
		cpython_snapshot_word(snapshot, interpreter + layout->interpreter_threads);
	bool is_whole = add_list(snapshot, interpreter + lists->interpreter_head, tasks);

	for (int i = 0; i < MOST_THREADS && thread && is_whole; i++) {
		is_whole = add_list(snapshot, thread + lists->thread_head, tasks);
		thread = cpython_snapshot_word(snapshot, thread + layout->thread_next);
	}
	return is_whole;
}

static bool is_native_task(struct cpython_snapshot *snapshot, uint64_t task)
{
	struct cpython_process *python = snapshot->python;
	uint64_t type = cpython_snapshot_word(snapshot, task + snapshot->walk.layout.object_type);

	if (type && type == python->asyncio.python_task_type)
		log_once(&python->warned_python_tasks,
			 "some tasks of process %d are left out, since they are asyncio's "
			 "slower kind, which nest_asyncio asks for; do without that to see them",
			 python->vm.process->proc.pid);
	return cpython_snapshot_is_task(snapshot, task);
}

/* The task that waits for nothing but this one and its kin; or 0. */
static uint64_t find_parent(struct cpython_snapshot *snapshot, uint64_t task)
{
	struct cpython_chain *chain = &snapshot->chain;

	cpython_seek_parent(chain, &snapshot->walk, task);
	for (int i = 0; i < MOST_SEEKING_TURNS && chain->stage != CPYTHON_AT_AWAITED; i++)
		if (cpython_seek_on(chain, &snapshot->walk,
				    cpython_snapshot_kind(snapshot, chain->object)) !=
		    CPYTHON_GOES_ON)
			return 0;
	return chain->stage == CPYTHON_AT_AWAITED && !chain->group ? chain->future : 0;
}

/* Keeps those that start a chain. A parent is a part of its children's chains. */
static void keep_leaves(struct cpython_snapshot *snapshot, struct cpython_addresses *tasks)
{
	struct cpython_addresses parents = { 0 };
	uint64_t last = 0;
	size_t kept = 0;

	cpython_snapshot_set_task_class(snapshot, snapshot->python->asyncio.task_type);
	cpython_addresses_sort(tasks);
	for (EACH_VALUE(task, tasks)) {
		if (task != last && is_native_task(snapshot, task)) {
			tasks->items[kept++] = task;
			*array_add(&parents) = find_parent(snapshot, task);
		}
		last = task;
	}
	tasks->count = kept;
	kept = 0;
	cpython_addresses_sort(&parents);
	for (EACH_VALUE(task, tasks)) {
		size_t index = COUNT_LEADING(parents.count, i, parents.items[i] < task);

		if (index == parents.count || parents.items[index] != task)
			tasks->items[kept++] = task;
	}
	tasks->count = kept;
	array_free(&parents);
}

static enum cpython_reading read_chain(struct cpython_snapshot *snapshot, uint64_t task)
{
	struct cpython_chain *chain = &snapshot->chain;
	struct cpython_walk *walk = &snapshot->walk;
	enum cpython_outcome outcome = CPYTHON_GOES_ON;

	/* One that is being made or freed has no loop. */
	if (!cpython_first_field(walk, task))
		return CPYTHON_NOT_SUSPENDED;
	cpython_chain_begin(chain, walk, task);
	for (int turn = 0; turn < CPYTHON_CHAIN_TURNS && outcome == CPYTHON_GOES_ON &&
			   walk->count < CPYTHON_MOST_STEPS;
	     turn++)
		outcome = cpython_chain_on(chain, walk, &snapshot->steps[walk->count]);
	if (chain->activity == CPYTHON_RUNNING || chain->activity == CPYTHON_FINISHED ||
	    (chain->activity == CPYTHON_FOREIGN && !cpython_awaited_future(chain, walk, task)))
		return CPYTHON_NOT_SUSPENDED;
	return outcome == CPYTHON_HAS_FAILED || !chain->tasks ? CPYTHON_CHANGING : CPYTHON_READ;
}

enum vm_look cpython_asyncio_list(struct cpython_snapshot *snapshot, bool *has_tasks)
{
	struct cpython_addresses tasks = { 0 };
	/* From 3.14, the set has only the tasks that are written in Python. */
	enum vm_look outcome = add_set(snapshot, &tasks);

	if (outcome == VM_LOOK_DONE && snapshot->walk.layout.minor >= FIRST_WITH_LISTS &&
	    !add_lists(snapshot, &tasks))
		outcome = tasks.count >= MOST_TASKS ? VM_LOOK_TOO_LARGE : VM_LOOK_AGAIN;
	*has_tasks = tasks.count;
	if (outcome == VM_LOOK_DONE) {
		keep_leaves(snapshot, &tasks);
		if (!cpython_snapshot_add_chains(snapshot, &tasks, read_chain))
			outcome = VM_LOOK_AGAIN;
	}
	array_free(&tasks);
	return outcome;
}
