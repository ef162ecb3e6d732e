#include "target/code_location.h"

/* JIT records win over the file at their address, unless that came before them or after. */
static bool is_displaced(const struct process *process, const struct jit_match *match,
			 const struct timeline_range *mapped, uint64_t address, uint64_t time)
{
	if (!module_of(*mapped))
		return false;
	if (match->since > time)
		return timeline_find_past(&process->space, address, match->since).item !=
		       mapped->item;
	return match->since < mapped->since;
}

/* Whether a parent's code may be its child's too, though it is dated later. */
static bool may_be_older(const struct jit_match *inherited, bool is_shared)
{
	/* A line that was still absent after the fork is not in the child's copy of the memory. */
	if (inherited->code->seen && !is_shared)
		return inherited->may_have_come;
	return !inherited->reused;
}

struct code_location code_location_find(struct process *process, uint64_t address, uint64_t time)
{
	struct timeline_range mapped = timeline_find_past(&process->space, address, time);
	struct code_location location = {
		.process = process,
		.address = address,
		.time = time,
		.mapping = mapping_of(mapped),
		.describer = process,
	};
	struct jit_match match = jit_index_find(&process->jit.index, address, time);
	bool shared = location.mapping && location.mapping->is_shared;

	if (mapping_to_module(location.mapping, address, &location.module_address))
		location.module = location.mapping->module;

	/* Inherited code holds until the child describes something else there. */
	for (struct process *child = process;
	     child->family.parent && (!match.code || match.since > time);
	     child = child->family.parent) {
		uint64_t as_of = shared ? time : child->family.forked;
		struct jit_match inherited =
			jit_index_find(&child->family.parent->jit.index, address, as_of);

		if (!inherited.code ||
		    (inherited.since > as_of && (match.code || !may_be_older(&inherited, shared))))
			continue;
		/* Either could be there, until the child's own is seen. */
		if (match.code && match.may_have_come &&
		    !jit_code_equal(match.code, inherited.code))
			inherited.may_be_wrong = true;
		match = inherited;
		location.describer = child->family.parent;
	}
	if (!match.code || is_displaced(process, &match, &mapped, address, time))
		return location;
	location.is_jit = true;
	if (!match.may_be_wrong && match.code->name[0])
		location.code = match.code;
	return location;
}

static bool has_logged_code(const struct process *process, uint64_t start, uint64_t end)
{
	return process && (timeline_is_occupied(&process->jit.index.dumped, start, end) ||
			   timeline_is_occupied(&process->jit.index.mapped, start, end) ||
			   has_logged_code(process->family.parent, start, end));
}

void code_location_note_file(const struct code_location *location)
{
	struct process *process = location->process;
	struct timeline_range mapped =
		timeline_find_past(&process->space, location->address, location->time);
	struct file_range *slot = process->file_ranges;
	size_t mappings = 0;

	if (has_logged_code(process, mapped.start, mapped.end))
		return;
	for (EACH_RANGE(walk, &process->space, mapped.start, mapped.end, UINT64_MAX))
		if (++mappings > 1)
			return;
	for (size_t i = 1; i < ARRAY_SIZE(process->file_ranges) && slot->start != mapped.start; i++)
		if (process->file_ranges[i].start == mapped.start ||
		    process->file_ranges[i].learnt < slot->learnt)
			slot = &process->file_ranges[i];
	*slot = (struct file_range){ .start = mapped.start,
				     .size = mapped.end - mapped.start,
				     .origin = location->mapping->origin,
				     .module = location->module->serial,
				     .learnt = location->time };
}
