/* Finding out which kinds of task a process has, from the modules that it has imported. */
#include "base/log.h"
#include "runtimes/cpython/asyncio.h"
#include "runtimes/cpython/greenlet_tasks.h"

/* A module is listed before it has run, so it gets this many looks to finish. */
#define MOST_FAILED_SEARCHES 200

/* Gives 0 unless it has been imported. */
static uint64_t find_globals(struct cpython_snapshot *snapshot, const char *module)
{
	return cpython_first_field(
		&snapshot->walk,
		cpython_snapshot_look_up(snapshot, snapshot->python->modules, module));
}

/* Fails if one has been imported, but is not as it should be. */
static bool search_modules(struct cpython_snapshot *snapshot)
{
	struct cpython_process *python = snapshot->python;
	struct cpython_greenlets *greenlets = &python->greenlets;
	uint64_t asyncio = python->asyncio.task_type ? 0 : find_globals(snapshot, "asyncio.tasks");
	uint64_t greenlet = greenlets->type ? 0 : find_globals(snapshot, "greenlet");

	if (greenlet)
		greenlets->type = cpython_snapshot_look_up(snapshot, greenlet, "greenlet");
	if (greenlets->type && !greenlets->has_hub)
		greenlets->has_hub =
			find_globals(snapshot, "gevent") || find_globals(snapshot, "eventlet");
	return (!asyncio || cpython_asyncio_find(snapshot, asyncio)) &&
	       (!greenlet || greenlets->type);
}

static void note_imports(struct cpython_snapshot *snapshot)
{
	struct cpython_process *python = snapshot->python;

	python->interpreter = python->interpreter ?: cpython_find_main_interpreter(python);
	python->modules = cpython_snapshot_word(
		snapshot, python->interpreter + python->build->layout.interpreter_modules);

	uint64_t count = cpython_first_field(&snapshot->walk, python->modules);

	if (count == python->module_count)
		return;
	if (search_modules(snapshot) || ++python->failed_searches >= MOST_FAILED_SEARCHES)
		python->module_count = count;
	if (python->failed_searches != MOST_FAILED_SEARCHES)
		return;
	python->failed_searches++;
	log_line("the tasks of process %d may be left out, since its asyncio or its greenlet is "
		 "an unusual one; --wall shows its threads",
		 python->vm.process->proc.pid);
}

static enum vm_look list_tasks(struct cpython_snapshot *snapshot)
{
	const struct cpython_process *python = snapshot->python;
	enum vm_look outcome = VM_LOOK_DONE;
	bool has_tasks = false;

	/* It is starting or ending. */
	if (!python->modules)
		return VM_LOOK_DONE;
	if (python->asyncio.task_type)
		outcome = cpython_asyncio_list(snapshot, &has_tasks);
	if (outcome != VM_LOOK_DONE)
		return outcome;
	/* With no hub, greenlets only do the work of asyncio's tasks, as SQLAlchemy's do. */
	if (!python->greenlets.type || (has_tasks && !python->greenlets.has_hub))
		return VM_LOOK_DONE;
	return cpython_greenlet_tasks_list(snapshot);
}

enum vm_look cpython_list_tasks(struct vm *vm, struct vm_tasks *tasks)
{
	struct cpython_snapshot *snapshot = cpython_snapshot_create(cpython_process_of(vm), tasks);

	note_imports(snapshot);

	enum vm_look outcome = list_tasks(snapshot);

	if (outcome == VM_LOOK_DONE)
		snapshot->python->stale_lists = 0;
	cpython_snapshot_destroy(snapshot);
	return outcome;
}
