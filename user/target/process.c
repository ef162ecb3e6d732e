#include "target/process.h"

static bool is_shared(const struct process *process, uint64_t address, uint64_t time)
{
	const struct mapping *mapping = mapping_of(timeline_find(&process->space, address, time));

	return mapping && mapping->is_shared;
}

static struct process *find_descendant(const struct process *process, uint32_t inner_pid)
{
	for (size_t i = process->family.children.count; i-- > 0;) {
		struct process *found = process->family.children.items[i];

		if ((uint32_t)found->proc.inner_pid == inner_pid ||
		    (found = find_descendant(found, inner_pid)))
			return found;
	}
	return NULL;
}

/* PHP's workers log in their parent's dump, and compile into memory that they all share. */
static struct timeline *route(struct jit_writer *writer, uint32_t pid, uint64_t address,
			      uint64_t time)
{
	struct process *process = CONTAINER_OF(writer, struct process, jit.writer);

	if (!is_shared(process, address, time))
		process = find_descendant(process, pid);
	return process ? &process->jit.index.dumped : NULL;
}

static void on_code(struct jit_writer *writer, const struct jit_code *code, uint64_t time)
{
	const struct process *process = CONTAINER_OF(writer, struct process, jit.writer);

	if (process->listener)
		process->listener->on_code(process->listener, process, code, time);
}

struct process *process_create(const struct proc *proc, const struct clock *clock, uint64_t serial,
			       uint64_t born)
{
	struct process *process = alloc_one(struct process);

	process->references = 1;
	process->serial = serial;
	process->proc = *proc;
	process->born = born;
	process->ended = PROCESS_RUNNING;
	process->check.since = NO_CHECK_DUE;
	address_space_init(&process->space);
	jit_files_init(&process->jit, &process->proc, &process->space);
	process->jit.writer = (struct jit_writer){
		.clock = clock,
		.clock_offset = proc->clock_offset,
		.pid = (uint32_t)proc->inner_pid,
		.started = clock_convert(clock, CLOCK_BOOTTIME, proc->start_ticks * proc_tick()),
		.executed = born,
		.route = route,
		.on_code = on_code,
	};
	process->jit.map_absent_at = born;
	process->jit.wall_offset = MAX(process->jit.writer.started, born) < clock->started
					   ? clock->first_wall_offset
					   : clock_wall_offset(clock);
	process->proc.program_start = (born ?: process->jit.writer.started + proc_tick()) +
				      (uint64_t)process->jit.wall_offset;
	return process;
}

static void disinherit(struct process *child)
{
	struct process *parent = child->family.parent;
	size_t i = 0;

	if (!parent)
		return;
	while (parent->family.children.items[i] != child)
		i++;
	parent->family.children.items[i] =
		parent->family.children.items[--parent->family.children.count];
	jit_index_unpin(&parent->jit.index, child->family.forked);
	child->family.parent = NULL;
	child->jit.inherited = NULL;
	process_release(parent);
}

void process_release(struct process *process)
{
	if (--process->references)
		return;
	jit_index_finish(&process->jit.index);
	/* Its code can refer to its parent's dump, so the parent goes last. */
	jit_files_deinit(&process->jit);
	disinherit(process);
	timeline_deinit(&process->space);
	array_free(&process->family.children);
	free(process->jit_rule);
	proc_close(&process->proc);
	free(process);
}

void process_inherit(struct process *child, struct process *parent, uint64_t time)
{
	parent->references++;
	jit_index_pin(&parent->jit.index, time);
	disinherit(child);
	*array_add(&parent->family.children) = child;
	child->family.parent = parent;
	child->family.forked = time;
	child->proc.program_start = parent->proc.program_start;
	child->jit.inherited = &parent->jit;
}

const struct mapping *process_add_mapping(struct process *process,
					  const struct proc_mapping *mapping, uint64_t time,
					  struct module_cache *modules)
{
	const struct mapping *added =
		address_space_add(&process->space, mapping, time, &process->proc, modules);

	/* The kernel's half of the addresses can hold a page for old system calls. */
	process->has_generated_code |= added && !added->module && mapping->start <= INT64_MAX;
	jit_files_offer_mapping(&process->jit, mapping);
	return added;
}

void process_add_runtime(struct process *process, const struct runtime *runtime,
			 struct module *module)
{
	struct cfi_rule rule;

	process->has_own_convention |= runtime->calls_from_frame != NULL;
	if (process->jit_rule)
		return;
	if (process->family.parent && process->family.parent->jit_rule)
		rule = *process->family.parent->jit_rule;
	else if (runtime->frame_size)
		cfi_rule_init(&rule, REG_SP, (int32_t)runtime->frame_size);
	else if (!runtime->host_function || !module ||
		 !module_find_body_rule(module, runtime->host_function, &rule))
		return;
	process->jit_rule = alloc_copy(&rule, sizeof(rule));
}

static bool find_variable(const struct switch_target *target, const char *prefix, const char *name,
			  uint64_t *address)
{
	return address_space_find_variable(target->space, prefix, name, address);
}

struct switch_target process_as_target(struct process *process)
{
	return (struct switch_target){
		.proc = &process->proc,
		.has_dump = process->jit.index.dumps.count > 0,
		.find_variable = find_variable,
		.space = &process->space,
	};
}

bool process_has_log(const struct process *process)
{
	return process && (jit_files_any(&process->jit) || process_has_log(process->family.parent));
}

void process_poll(struct process *process, uint64_t now)
{
	for (; process && process->poll.polled != now; process = process->family.parent) {
		/* After an exec(), the files belong to the new program. */
		if (process->ended == PROCESS_RUNNING || process->family.children.count ||
		    jit_files_have_backlog(&process->jit))
			jit_files_poll(&process->jit, false);
		process->poll.polled = now;
	}
}

void process_end(struct process *process, uint64_t time)
{
	if (process->ended != PROCESS_RUNNING)
		return;
	process->ended = time;
	/* The pid, and so the memory and the descriptors, may be another program's by now. */
	proc_detach(&process->proc);
	jit_files_poll(&process->jit, true);
}

enum jit_readiness process_readiness(const struct process *process, uint64_t time)
{
	if (jit_files_have_backlog(&process->jit))
		return JIT_LAGGING;
	if (process->ended != PROCESS_RUNNING ||
	    !(process->has_generated_code || process_has_log(process)))
		return JIT_READY;

	enum jit_readiness readiness = jit_files_readiness(&process->jit, time);

	/* It may be logging in its parent's dump. */
	return process->family.parent && process->family.parent->jit.index.dumps.count
		       ? MIN(readiness, JIT_UNCERTAIN)
		       : readiness;
}

uint64_t process_backlog(const struct process *process, uint64_t time)
{
	uint64_t bytes = 0;

	for (; process; process = process->family.parent)
		bytes += jit_files_backlog(&process->jit, time);
	return bytes;
}

bool process_is_sure(const struct process *process, uint64_t time)
{
	return !process || (jit_index_is_sure(&process->jit.index, time) &&
			    process_is_sure(process->family.parent, time));
}

/* Lowers `horizon` to the oldest held sample of the process and its descendants. */
static uint64_t spare_held_samples(const struct process *process, uint64_t horizon)
{
	if (process->poll.held_since)
		horizon = MIN(horizon, process->poll.held_since);
	for (EACH_VALUE(child, &process->family.children))
		horizon = spare_held_samples(child, horizon);
	return horizon;
}

void process_advance(struct process *process, uint64_t horizon)
{
	struct process *parent = process->family.parent;

	horizon = spare_held_samples(process, horizon);
	timeline_advance(&process->space, horizon);
	jit_index_advance(&process->jit.index, horizon);

	/* A dead parent with no code of its own need not be kept for its descendants. */
	if (!parent || parent->ended == PROCESS_RUNNING || jit_files_any(&parent->jit) ||
	    parent->jit.index.dumped.count)
		return;
	if (parent->family.parent)
		process_inherit(process, parent->family.parent, parent->family.forked);
	else
		disinherit(process);
}
