#include "symbolize/tracker.h"

#include "base/log.h"

/* A process's start time is as coarse as the kernel's tick. */
#define START_SLACK (20 * MILLISECOND)

void tracker_init(struct tracker *tracker, const struct clock *clock, const struct pace *pace)
{
	*tracker = (struct tracker){ clock, pace };
	tracker->modules.blocks = &tracker->blocks;
}

static void retire(struct tracker *tracker, struct process *process)
{
	struct process *later = idmap_get(&tracker->newest, (uint64_t)process->proc.pid);
	bool is_pid_free = true;

	if (later == process && process->previous)
		idmap_set(&tracker->newest, (uint64_t)process->proc.pid, process->previous);
	else if (later == process)
		idmap_remove(&tracker->newest, (uint64_t)process->proc.pid);
	for (; later && later != process; later = later->previous) {
		is_pid_free &= !(later->runtimes & process->runtimes);
		if (later->previous == process) {
			later->previous = process->previous;
			break;
		}
	}
	if (tracker->observer)
		tracker->observer->on_release(tracker->observer, process, is_pid_free);
	process_release(process);
}

void tracker_deinit(struct tracker *tracker)
{
	for (size_t i = 0; i < tracker->processes.count; i++)
		retire(tracker, tracker->processes.items[i]);
	array_free(&tracker->processes);
	idmap_deinit(&tracker->newest);
	module_cache_deinit(&tracker->modules);
	block_cache_deinit(&tracker->blocks);
	ledger_deinit(&tracker->ledger);
}

static struct process *find_running(const struct tracker *tracker, pid_t pid)
{
	struct process *process = idmap_get(&tracker->newest, (uint64_t)pid);

	return process && process->ended == PROCESS_RUNNING ? process : NULL;
}

struct process *tracker_add(struct tracker *tracker, const struct proc *proc, uint64_t born)
{
	struct process *process = process_create(proc, tracker->clock, ++tracker->serials, born);

	process->listener = tracker->listener;
	process->space.changes = process->jit.index.dumped.changes =
		process->jit.index.mapped.changes = &tracker->changes;
	process->taken_up = clock_now(tracker->clock);
	process->next_check = process->taken_up + tracker->pace->idle_check;
	process->jit.search_interval = tracker->pace->search;
	process->jit.writer.max_bytes = tracker->pace->max_bytes;
	process->jit.writer.blocks = &tracker->blocks;
	process->previous = idmap_get(&tracker->newest, (uint64_t)proc->pid);
	idmap_set(&tracker->newest, (uint64_t)proc->pid, process);
	return *array_add(&tracker->processes) = process;
}

static void add_runtimes(struct tracker *tracker, struct process *process, runtime_set found,
			 struct module *module)
{
	const struct runtime *runtime;

	found &= ~process->runtimes;
	process->runtimes |= found;
	while ((runtime = runtime_next(&found))) {
		process_add_runtime(process, runtime, module);
		if (tracker->observer)
			tracker->observer->on_runtime(tracker->observer, process, runtime);
	}
}

void tracker_add_mapping(struct tracker *tracker, struct process *process,
			 const struct proc_mapping *raw, uint64_t time)
{
	process_add_mapping(process, raw, time, &tracker->modules);
	if (!raw->is_executable || !raw->inode)
		return;

	const struct mapping *mapping =
		mapping_of(timeline_find_past(&process->space, raw->start, time));

	add_runtimes(tracker, process, runtime_detect_file(raw->path),
		     mapping ? mapping->module : NULL);
}

struct snapshot {
	struct tracker *tracker;
	struct process *process;
	uint64_t time;
};

static void add_mapping(const struct proc_mapping *mapping, void *context)
{
	const struct snapshot *snapshot = context;

	tracker_add_mapping(snapshot->tracker, snapshot->process, mapping, snapshot->time);
}

static bool read_mappings(struct tracker *tracker, struct process *process, uint64_t time)
{
	return proc_visit_mappings(&process->proc, add_mapping,
				   &(struct snapshot){ tracker, process, time });
}

/* A worker that was forked before we came runs code that only its parent has described. */
static void attach_parent(struct tracker *tracker, struct process *child)
{
	uint64_t precision;
	struct error error;
	struct proc proc;

	if (!proc_open(&proc, child->proc.parent, &error))
		return;

	bool is_same_program = proc.stack_start == child->proc.stack_start;

	proc_close(&proc);
	proc_start_time(&child->proc, &precision);

	struct process *parent = is_same_program ? tracker_attach(tracker, proc.pid, &error) : NULL;

	if (parent)
		process_inherit(child, parent, child->jit.writer.started + precision);
}

struct process *tracker_attach(struct tracker *tracker, pid_t pid, struct error *error)
{
	struct process *process = find_running(tracker, pid);
	struct proc proc;

	if (process || !proc_open(&proc, pid, error))
		return process;
	process = tracker_add(tracker, &proc, 0);
	if (proc.is_bare_fork && !proc.is_kernel_thread)
		attach_parent(tracker, process);
	process->jit.takes_any_dump = proc.is_bare_fork;
	if (!read_mappings(tracker, process, 0)) {
		error_set(error,
			  "cannot read the mappings of process %d: %m; run jitprof with sudo", pid);
		return NULL;
	}
	if (!process->runtimes)
		add_runtimes(tracker, process, runtime_detect_process(&process->proc), NULL);
	return process;
}

struct process *tracker_expect_exec(struct tracker *tracker, pid_t pid, struct error *error)
{
	struct proc proc;

	if (!proc_open(&proc, pid, error))
		return NULL;

	struct process *process = tracker_add(tracker, &proc, 0);

	process->is_launcher = true;
	return process;
}

struct process *tracker_add_successor(struct tracker *tracker, const struct event *event,
				      const struct proc *relative)
{
	struct process *old = find_running(tracker, event->pid);
	struct error error;
	struct proc proc;
	bool is_alive = proc_open(&proc, event->pid, &error);

	if (!is_alive)
		proc_assume(&proc, event->pid, relative);
	if (old)
		process_end(old, event->time);

	struct process *process = tracker_add(tracker, &proc, event->time);

	process->lost_thread = !is_alive;
	return process;
}

struct process *tracker_add_fork(struct tracker *tracker, const struct event *event,
				 struct process *parent)
{
	struct process *child = tracker_add_successor(tracker, event, &parent->proc);

	timeline_copy(&child->space, &parent->space, event->time);
	process_inherit(child, parent, event->time);
	add_runtimes(tracker, child, parent->runtimes, NULL);
	return child;
}

/* Returns false if that settles it: what is born will be taken up if it is sampled. */
static bool apply_to_scope(struct tracker *tracker, const struct event *event,
			   const struct process *source)
{
	struct process *old = find_running(tracker, event->pid);

	/* A history with holes would give wrong names. */
	if (event->kind == EVENT_LOST)
		ledger_deinit(&tracker->ledger);
	else
		ledger_add(&tracker->ledger, event);
	/* JIT code is inherited as of the fork, and that moment must be kept now. */
	if (!event_is_birth(event) ||
	    (event->kind == EVENT_FORK && source && jit_files_any(&source->jit)))
		return true;
	if (old &&
	    (event->kind == EVENT_EXEC || old->jit.writer.started + START_SLACK < event->time))
		process_end(old, event->time);
	return false;
}

bool tracker_apply(struct tracker *tracker, const struct event *event)
{
	struct process *process =
		find_running(tracker, event->kind == EVENT_FORK ? event->parent : event->pid);

	tracker->lost_events |= event->kind == EVENT_LOST;
	if ((tracker->pace->is_wide && !apply_to_scope(tracker, event, process)) || !process)
		return false;
	switch (event->kind) {
	case EVENT_MAP:
		tracker_add_mapping(tracker, process, &event->mapping, event->time);
		break;
	case EVENT_FORK:
		/* We may have attached to the child between its fork and this news of it. */
		if (!find_running(tracker, event->pid) || find_running(tracker, event->pid)->born)
			tracker_add_fork(tracker, event, process);
		break;
	case EVENT_EXEC:
		jit_files_supersede(&tracker_add_successor(tracker, event, &process->proc)->jit,
				    &process->jit);
		break;
	case EVENT_EXIT:
		process->lost_thread = true;
		break;
	case EVENT_LOST:
		break;
	}
	return true;
}

static void recover_from_loss(struct tracker *tracker, uint64_t now)
{
	log_once(&tracker->said_lost_events,
		 "the kernel dropped some mmap events; reading mappings again, but code that was "
		 "loaded just now may be misnamed for a moment");
	tracker->lost_events = false;
	for (size_t i = 0; i < tracker->processes.count; i++)
		read_mappings(tracker, tracker->processes.items[i], now);
}

uint64_t tracker_poll(struct tracker *tracker, uint64_t now, bool force)
{
	uint64_t interval = tracker->pace->tick;

	if (tracker->lost_events)
		recover_from_loss(tracker, now);
	for (size_t i = 0; i < tracker->processes.count; i++) {
		struct process *process = tracker->processes.items[i];
		uint64_t wanted = pace_serve(tracker->pace, process, now, force);

		interval = MIN(interval, wanted);
		tracker->saw_jit_files |= jit_files_any(&process->jit);
	}
	return interval;
}

void tracker_search(struct tracker *tracker)
{
	for (size_t i = 0; i < tracker->processes.count; i++) {
		struct process *process = tracker->processes.items[i];

		process->lost_thread |= process->waiting;
		process->jit.next_search = 0;
	}
}

void tracker_advance(struct tracker *tracker, uint64_t horizon)
{
	size_t kept = 0;

	for (size_t i = 0; i < tracker->processes.count; i++) {
		struct process *process = tracker->processes.items[i];
		bool is_over = process->ended < horizon ||
			       pace_is_dormant(tracker->pace, process, horizon);

		process_advance(process, horizon);
		/* Its children may still be logging in its dump. */
		if (is_over && !process->waiting && !process->children.count)
			retire(tracker, process);
		else
			tracker->processes.items[kept++] = process;
	}
	tracker->processes.count = kept;
	module_cache_advance(&tracker->modules, horizon);
}
