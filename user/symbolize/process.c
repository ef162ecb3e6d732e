#include "symbolize/process.h"

static bool is_shared(const struct process *process, uint64_t address, uint64_t time)
{
	const struct mapping *mapping = mapping_of(timeline_find(&process->space, address, time));

	return mapping && mapping->is_shared;
}

static struct process *find_descendant(const struct process *process, uint32_t inner_pid)
{
	for (size_t i = process->children.count; i-- > 0;) {
		struct process *found = process->children.items[i];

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
	uint64_t precision, started = proc_start_time(proc, &precision);

	process->references = 1;
	process->serial = serial;
	process->proc = *proc;
	process->born = born;
	process->ended = PROCESS_RUNNING;
	address_space_init(&process->space);
	jit_files_init(&process->jit, &process->proc, &process->space);
	process->jit.writer = (struct jit_writer){
		.clock = clock,
		.clock_offset = proc->clock_offset,
		.pid = (uint32_t)proc->inner_pid,
		.started = clock_convert(clock, CLOCK_BOOTTIME, started),
		.executed = born,
		.route = route,
		.on_code = on_code,
	};
	process->jit.map_absent_at = born;
	return process;
}

static void disinherit(struct process *child)
{
	struct process *parent = child->parent;
	size_t i = 0;

	if (!parent)
		return;
	while (parent->children.items[i] != child)
		i++;
	parent->children.items[i] = parent->children.items[--parent->children.count];
	jit_index_unpin(&parent->jit.index, child->forked);
	child->parent = NULL;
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
	array_free(&process->children);
	free(process->jit_rule);
	free(process->labels.cgroup);
	proc_close(&process->proc);
	free(process);
}

void process_inherit(struct process *child, struct process *parent, uint64_t time)
{
	parent->references++;
	jit_index_pin(&parent->jit.index, time);
	disinherit(child);
	*array_add(&parent->children) = child;
	child->parent = parent;
	child->forked = time;
	child->jit.inherited = &parent->jit;
}

void process_add_mapping(struct process *process, const struct proc_mapping *mapping, uint64_t time,
			 struct module_cache *modules)
{
	address_space_add(&process->space, mapping, time, &process->proc, modules);
	jit_files_offer_mapping(&process->jit, mapping);
}

void process_add_runtime(struct process *process, const struct runtime *runtime,
			 struct module *module)
{
	struct cfi_rule rule;

	if (process->jit_rule)
		return;
	if (process->parent && process->parent->jit_rule)
		rule = *process->parent->jit_rule;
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
	return address_space_find_variable(&CONTAINER_OF(target, struct process, target)->space,
					   prefix, name, address);
}

const struct switch_target *process_as_target(struct process *process)
{
	process->target =
		(struct switch_target){ &process->proc, process->jit.index.dumps.count > 0,
					find_variable };
	return &process->target;
}

void process_poll(struct process *process, uint64_t now)
{
	for (; process && process->polled != now; process = process->parent) {
		/* After an exec(), the files belong to the new program. */
		if (process->ended == PROCESS_RUNNING || process->children.count ||
		    jit_files_have_backlog(&process->jit))
			jit_files_poll(&process->jit, false);
		process->polled = now;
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
	if (process->ended != PROCESS_RUNNING)
		return JIT_READY;

	enum jit_readiness readiness = jit_files_readiness(&process->jit, time);

	/* It may be logging in its parent's dump. */
	return process->parent && process->parent->jit.index.dumps.count
		       ? MIN(readiness, JIT_UNCERTAIN)
		       : readiness;
}

bool process_is_sure(const struct process *process, uint64_t time)
{
	return !process || (jit_index_is_sure(&process->jit.index, time) &&
			    process_is_sure(process->parent, time));
}

void process_advance(struct process *process, uint64_t horizon)
{
	struct process *parent = process->parent;

	timeline_advance(&process->space, horizon);
	jit_index_advance(&process->jit.index, horizon);

	/* A dead parent with no code of its own need not be kept for its descendants. */
	if (!parent || parent->ended == PROCESS_RUNNING || jit_files_any(&parent->jit) ||
	    parent->jit.index.dumped.count)
		return;
	if (parent->parent)
		process_inherit(process, parent->parent, parent->forked);
	else
		disinherit(process);
}

/* JIT records win over the file at their address, unless that came before them or after. */
static bool is_displaced(const struct process *process, const struct jit_match *match,
			 const struct timeline_range *mapped, uint64_t address, uint64_t time)
{
	if (!mapped->item || !mapping_of(*mapped)->module)
		return false;
	if (match->since > time)
		return timeline_find_past(&process->space, address, match->since).item !=
		       mapped->item;
	return match->since < mapped->since;
}

struct place process_locate(struct process *process, uint64_t address, uint64_t time)
{
	struct timeline_range mapped = timeline_find_past(&process->space, address, time);
	struct place place = { process, address, time, .mapping = mapping_of(mapped),
			       .describer = process };
	struct jit_match match = jit_index_find(&process->jit.index, address, time);
	bool shared = place.mapping && place.mapping->is_shared;

	if (mapping_to_module(place.mapping, address, &place.module_address))
		place.module = place.mapping->module;

	/* Inherited code holds until the child describes something else there. */
	for (struct process *child = process; child->parent && (!match.code || match.since > time);
	     child = child->parent) {
		uint64_t as_of = shared ? time : child->forked;
		struct jit_match inherited =
			jit_index_find(&child->parent->jit.index, address, as_of);

		if (inherited.code &&
		    (inherited.since <= as_of || !(match.code || inherited.reused))) {
			match = inherited;
			place.describer = child->parent;
		}
	}
	if (!match.code || is_displaced(process, &match, &mapped, address, time))
		return place;
	place.is_jit = true;
	if (!match.doubtful && match.code->name[0])
		place.code = match.code;
	return place;
}
