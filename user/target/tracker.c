#include "target/tracker.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/log.h"

/* A process's start time is as coarse as the kernel's tick. */
#define START_SLACK (20 * MILLISECOND)
#define MANY_MAPPINGS (16 * KIB)

void tracker_init(struct tracker *tracker, const struct clock *clock,
		  const struct poll_policy *policy)
{
	*tracker = (struct tracker){
		.clock = clock,
		.policy = policy,
		.code_total.limit = policy->max_total_bytes,
	};
	tracker->modules.blocks = &tracker->blocks;
}

void tracker_add_observer(struct tracker *tracker, struct tracker_observer *observer)
{
	*array_add(&tracker->observers) = observer;
}

static void retire(struct tracker *tracker, struct process *process)
{
	struct process *later = idmap_get(&tracker->newest, (uint64_t)process->proc.pid);

	if (later == process && process->previous)
		idmap_set(&tracker->newest, (uint64_t)process->proc.pid, process->previous);
	else if (later == process)
		idmap_remove(&tracker->newest, (uint64_t)process->proc.pid);
	for (; later && later != process; later = later->previous) {
		process->has_successor |= later->runtimes & process->runtimes;
		if (later->previous == process) {
			later->previous = process->previous;
			break;
		}
	}
	for (EACH_VALUE(observer, &tracker->observers))
		if (observer->on_release)
			observer->on_release(observer, process);
	process_release(process);
}

void tracker_deinit(struct tracker *tracker)
{
	for (EACH_VALUE(process, &tracker->processes))
		retire(tracker, process);
	array_free(&tracker->processes);
	array_free(&tracker->observers);
	idmap_deinit(&tracker->newest);
	module_cache_deinit(&tracker->modules);
	block_cache_deinit(&tracker->blocks);
	event_log_deinit(&tracker->event_log);
}

static struct process *find_running(const struct tracker *tracker, pid_t pid)
{
	struct process *process = idmap_get(&tracker->newest, (uint64_t)pid);

	return process && process->ended == PROCESS_RUNNING ? process : NULL;
}

struct process *tracker_add(struct tracker *tracker, const struct proc *proc, uint64_t born)
{
	struct process *process = process_create(proc, tracker->clock, ++tracker->serials, born);

	process->proc.helper = tracker->file_helper;
	process->listener = tracker->listener;
	process->space.changes = process->jit.index.dumped.changes =
		process->jit.index.mapped.changes = &tracker->changes;
	process->jit.index.dumped.total = process->jit.index.mapped.total = &tracker->code_total;
	process->poll.taken_up = clock_now(tracker->clock);
	process->poll.next_check = process->poll.taken_up + tracker->policy->idle_check;
	process->jit.search_interval = tracker->policy->search;
	process->jit.writer.max_bytes = tracker->policy->max_bytes;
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
		for (EACH_VALUE(observer, &tracker->observers))
			if (observer->on_runtime)
				observer->on_runtime(observer, process, runtime);
	}
}

void tracker_add_mapping(struct tracker *tracker, struct process *process,
			 const struct proc_mapping *raw, uint64_t time)
{
	const struct mapping *mapping = process_add_mapping(process, raw, time, &tracker->modules);

	/* No event reports munmap(), so only a check can drop the mappings that have gone. */
	if (++process->check.additions > MANY_MAPPINGS && process->space.count > MANY_MAPPINGS) {
		process->check.since = MIN(process->check.since, time);
		tracker->has_needed_check = true;
	}
	if (!mapping)
		return;
	if (raw->inode)
		add_runtimes(tracker, process,
			     runtime_detect_module(raw->path,
						   mapping->module ? mapping->module->file : NULL),
			     mapping->module);

	uint64_t bias;

	if (!mapping_find_bias(mapping, raw->start, raw->end, &bias))
		return;
	for (EACH_VALUE(observer, &tracker->observers))
		if (observer->on_module)
			observer->on_module(observer, process, mapping->module, bias);
}

static bool read_mappings(struct tracker *tracker, struct process *process)
{
	CLEANUP(proc_maps_close) struct proc_maps maps = proc_maps_open(&process->proc);

	for (struct proc_mapping mapping; proc_maps_next(&maps, &mapping);)
		tracker_add_mapping(tracker, process, &mapping, 0);
	return maps.file;
}

/* A worker that was forked before we came runs code that only its parent has described. */
static void attach_parent(struct tracker *tracker, struct process *child)
{
	struct proc proc;

	if (!proc_peek(&proc, child->proc.parent, NULL) ||
	    proc.stack_start != child->proc.stack_start)
		return;

	struct process *parent = tracker_attach(tracker, proc.pid, NULL);

	if (parent)
		process_inherit(child, parent, child->jit.writer.started + proc_tick());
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
	if (!read_mappings(tracker, process)) {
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
	struct proc proc;
	bool is_alive = proc_open(&proc, event->pid, NULL);

	if (!is_alive)
		proc_assume(&proc, event->pid, relative);
	else if (proc.root < 0) /* an exiting process loses its root before it is a zombie */
		proc.root = fcntl(relative->root, F_DUPFD_CLOEXEC, 0);
	if (old)
		process_end(old, event->time);

	struct process *process = tracker_add(tracker, &proc, event->time);

	process->poll.lost_thread = !is_alive;
	return process;
}

struct process *tracker_add_fork(struct tracker *tracker, const struct event *event,
				 struct process *parent)
{
	struct process *child = tracker_add_successor(tracker, event, &parent->proc);

	timeline_copy(&child->space, &parent->space, event->time);
	child->proc.maps_remote_files = parent->proc.maps_remote_files;
	child->has_generated_code = parent->has_generated_code;
	if (process_needs_check(parent, event->time))
		child->check = (struct mapping_check){ .since = event->time,
						       .has_lost = parent->check.has_lost };
	process_inherit(child, parent, event->time);
	/* The sooner we look, the fewer lines could be from either side of the fork. */
	jit_files_poll_map(&parent->jit);
	add_runtimes(tracker, child, parent->runtimes, NULL);
	return child;
}

/* Returns whether the event needs applying now. A new process can wait for its first sample. */
static bool apply_to_scope(struct tracker *tracker, const struct event *event,
			   const struct process *source)
{
	struct process *old = find_running(tracker, event->pid);

	/* A history with holes would give wrong names. */
	if (event->kind == EVENT_LOST)
		event_log_deinit(&tracker->event_log);
	else
		event_log_add(&tracker->event_log, event);
	/* JIT code is inherited as of the fork, and that moment must be kept now. */
	if (!event_is_birth(event) ||
	    (event->kind == EVENT_FORK && source && jit_files_any(&source->jit)))
		return true;
	if (old &&
	    (event->kind == EVENT_EXEC || old->jit.writer.started + START_SLACK < event->time))
		process_end(old, event->time);
	return false;
}

static void require_checks(struct tracker *tracker, uint64_t since)
{
	tracker->has_needed_check = true;
	log_once(&tracker->warned_lost_events,
		 "the kernel dropped some mmap events, or a CPU came online; reading mappings "
		 "again, but code that was loaded just now may be unnamed for a moment");
	for (EACH_VALUE(process, &tracker->processes)) {
		if (process->ended <= since)
			continue;
		process->check.since = MIN(process->check.since, MAX(since, process->born));
		process->check.has_lost = true;
	}
}

bool tracker_apply(struct tracker *tracker, const struct event *event)
{
	struct process *process =
		find_running(tracker, event->kind == EVENT_FORK ? event->parent : event->pid);

	if (event->kind == EVENT_LOST)
		require_checks(tracker, event->since);
	if ((tracker->policy->is_wide && !apply_to_scope(tracker, event, process)) || !process)
		return false;
	switch (event->kind) {
	case EVENT_MAP:
		tracker_add_mapping(tracker, process, &event->mapping, event->time);
		break;
	case EVENT_FORK:
		/* We may have attached to the child between its fork and this event. */
		if (!find_running(tracker, event->pid) || find_running(tracker, event->pid)->born)
			tracker_add_fork(tracker, event, process);
		break;
	case EVENT_EXEC:
		jit_files_supersede(&tracker_add_successor(tracker, event, &process->proc)->jit,
				    &process->jit);
		break;
	case EVENT_EXIT:
		process->poll.lost_thread = true;
		break;
	case EVENT_LOST:
		break;
	}
	return true;
}

uint64_t tracker_poll(struct tracker *tracker, uint64_t now, bool force)
{
	uint64_t interval = tracker->policy->tick;

	for (EACH_VALUE(process, &tracker->processes)) {
		uint64_t wanted = poll_policy_serve(tracker->policy, process, now, force);

		interval = MIN(interval, wanted);
		tracker->saw_jit_files |= jit_files_any(&process->jit);
	}
	return interval;
}

void tracker_search(struct tracker *tracker)
{
	for (EACH_VALUE(process, &tracker->processes)) {
		process->poll.lost_thread |= process->poll.waiting_samples;
		process->jit.next_search = 0;
	}
}

uint64_t tracker_backlog(const struct tracker *tracker)
{
	uint64_t bytes = 0;

	for (EACH_VALUE(process, &tracker->processes)) {
		/* A parent's log is counted once, however many children wait for it. */
		if (process->poll.waiting_samples || process->family.children.count)
			bytes += jit_files_backlog(&process->jit, UINT64_MAX);
	}
	return bytes;
}

void tracker_waive_shares(struct tracker *tracker)
{
	for (EACH_VALUE(process, &tracker->processes))
		if (process->poll.waiting_samples)
			process->poll.paid_until = 0;
}

void tracker_advance(struct tracker *tracker, uint64_t horizon)
{
	size_t kept = 0;

	for (EACH_VALUE(process, &tracker->processes)) {
		bool is_over = process->ended < horizon ||
			       poll_policy_is_dormant(tracker->policy, process, horizon);

		process_advance(process, horizon);
		/* Its children may still be logging in its dump. */
		if (is_over && !process->poll.waiting_samples && !process->family.children.count)
			retire(tracker, process);
		else
			tracker->processes.items[kept++] = process;
	}
	tracker->processes.count = kept;
	module_cache_advance(&tracker->modules, horizon);
}
