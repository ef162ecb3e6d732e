#include "target/recovery.h"

#include "base/cleanup.h"
#include "target/pinned.h"

/* Checks get one part in this of a CPU, after a first burst. */
#define SHARE 40
#define BURST (2 * SECOND)

struct check {
	struct tracker *tracker;
	struct process *process;
	uint64_t now;
	uint64_t checked; /* the addresses below this */
	struct idmap pinned;
	bool has_known_file;
};

static bool has_mapping(const struct process *process, uint64_t start, uint64_t end)
{
	for (EACH_RANGE(walk, &process->space, start, end, UINT64_MAX))
		if (walk.range.item)
			return true;
	return false;
}

static void forget(struct process *process, uint64_t start, uint64_t end, uint64_t time)
{
	if (start < end && has_mapping(process, start, end))
		timeline_add(&process->space, start, end, MAX(time, process->space.horizon), NULL);
}

/* Once from the loss on, and again over whatever events have told us since. */
static void forget_unchecked(struct check *check, uint64_t end)
{
	forget(check->process, check->checked, end, check->process->check.since);
	forget(check->process, check->checked, end, check->now);
}

/* Another library may have taken its place, and given it back, while events were lost. */
static bool may_have_left(const struct check *check, const struct proc_mapping *raw)
{
	const struct module *module =
		mapping_of(timeline_find_past(&check->process->space, raw->start, check->now))
			->module;

	return check->process->check.has_lost && raw->inode && module &&
	       !idmap_get(&check->pinned, module->serial);
}

static void check_mapping(struct check *check, const struct proc_mapping *mapping)
{
	if (!mapping->is_executable) {
		jit_files_offer_mapping(&check->process->jit, mapping);
		return;
	}

	bool is_known = address_space_has(&check->process->space, mapping, check->now);
	bool has_stayed = is_known && !may_have_left(check, mapping);

	forget_unchecked(check, has_stayed ? mapping->start : mapping->end);
	check->checked = mapping->end;
	check->has_known_file |= is_known && mapping->inode;
	if (!has_stayed)
		tracker_add_mapping(check->tracker, check->process, mapping, check->now);
}

/* Returns false if the lost events include the process's exit or its exec(). */
static bool check_mappings(struct check *check)
{
	const struct proc *known = &check->process->proc;
	struct proc proc;

	if (!proc_peek(&proc, known->pid, NULL) || proc.start_ticks != known->start_ticks)
		return false;

	CLEANUP(proc_maps_close) struct proc_maps maps = proc_maps_open(known);

	for (struct proc_mapping mapping; proc_maps_next(&maps, &mapping);)
		check_mapping(check, &mapping);
	/* The stack that we know may have been read halfway through an exec(). */
	return maps.file && (proc.stack_start == known->stack_start || check->has_known_file);
}

static void check_process(struct tracker *tracker, struct process *process, uint64_t now)
{
	struct check check = { .tracker = tracker, .process = process, .now = now };

	if (process->check.has_lost)
		pinned_find(&check.pinned, process);

	bool is_same_program = check_mappings(&check);

	idmap_deinit(&check.pinned);
	if (!is_same_program) {
		process_end(process, now);
		return;
	}
	forget_unchecked(&check, UINT64_MAX);
	process->check = (struct mapping_check){ .since = NO_CHECK_DUE };
}

/* Returns NULL if no process is worth a check. */
static struct process *find_longest_pending(const struct tracker *tracker, uint64_t now)
{
	struct process *found = NULL;

	for (EACH_VALUE(process, &tracker->processes))
		if (recovery_is_pending(process, now) &&
		    (process->poll.waiting_samples || process->family.children.count) &&
		    (!found || process->check.since < found->check.since))
			found = process;
	return found;
}

void recovery_run(struct tracker *tracker, uint64_t now)
{
	while (tracker->has_needed_check && tracker->recovery_paid_until <= now) {
		uint64_t start = clock_now(tracker->clock);
		struct process *process = find_longest_pending(tracker, now);

		if (!process)
			return;
		check_process(tracker, process, now);
		tracker->recovery_paid_until =
			MAX(tracker->recovery_paid_until, clock_before(now, BURST)) +
			MIN(clock_now(tracker->clock) - start, SECOND / 4) * SHARE;
	}
}

bool recovery_is_pending(const struct process *process, uint64_t time)
{
	return process_needs_check(process, time) && process->ended == PROCESS_RUNNING;
}

void recovery_give_up(struct process *process, uint64_t time)
{
	if (!process_needs_check(process, time) || process->check.is_forgotten)
		return;
	forget(process, 0, UINT64_MAX, time);
	process->check.is_forgotten = true;
}
