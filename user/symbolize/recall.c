#include "symbolize/recall.h"

#include <unistd.h>

#define MAX_ANCESTORS 8

static struct process *add_unknown(struct tracker *tracker, pid_t pid)
{
	struct proc proc = { .pid = pid, .leader = -1, .directory = -1, .root = -1, .memory = -1 };
	struct process *process = tracker_add(tracker, &proc, 0);

	process->lost_thread = true;
	return process;
}

/* The nearest of the process and its ancestors that is alive, and so has much the same root. */
static bool open_relative(const struct tracker *tracker, const struct event *birth,
			  struct proc *relative)
{
	struct error error;

	for (int i = 0; birth && i < MAX_ANCESTORS; i++) {
		pid_t pid = birth->kind == EVENT_FORK ? birth->parent : birth->pid;

		if (proc_open(relative, pid, &error))
			return true;
		birth = ledger_birth(&tracker->ledger, pid, birth->time - 1);
	}
	return proc_open(relative, getpid(), &error);
}

static struct process *find(struct tracker *tracker, pid_t pid, uint64_t time, unsigned depth);

static struct process *recall_birth(struct tracker *tracker, const struct event *birth,
				    unsigned depth)
{
	struct proc relative;

	if (birth->kind == EVENT_FORK && birth->parent > 0 && depth < MAX_ANCESTORS)
		return tracker_add_fork(tracker, birth,
					find(tracker, birth->parent, birth->time, depth + 1));
	if (!open_relative(tracker, birth, &relative))
		return add_unknown(tracker, birth->pid);

	struct process *process = tracker_add_successor(tracker, birth, &relative);

	proc_close(&relative);
	return process;
}

static const struct event *next_birth(const struct ledger *ledger, pid_t pid, uint64_t time)
{
	const struct event *event = NULL;

	do
		event = ledger_next(ledger, pid, time, event);
	while (event && !event_is_birth(event));
	return event;
}

/* Returns NULL if nothing can be learnt. /proc is no use once another program has the pid. */
static struct process *take_up(struct tracker *tracker, pid_t pid, uint64_t time, unsigned depth)
{
	const struct ledger *ledger = &tracker->ledger;
	const struct event *birth = ledger_birth(ledger, pid, time),
			   *end = next_birth(ledger, pid, time);
	struct process *process = NULL;
	struct error error;

	if (!end && (!birth || birth->kind == EVENT_FORK))
		process = tracker_attach(tracker, pid, &error);
	if (process || (!birth && !end))
		return process;
	process = birth ? recall_birth(tracker, birth, depth) : add_unknown(tracker, pid);
	for (const struct event *event = birth;
	     birth && (event = ledger_next(ledger, pid, 0, event)) != end;) {
		if (event->kind == EVENT_MAP)
			tracker_add_mapping(tracker, process, &event->mapping, event->time);
		process->lost_thread |= event->kind == EVENT_EXIT;
	}
	if (end)
		process_end(process, end->time);
	return process;
}

static struct process *find(struct tracker *tracker, pid_t pid, uint64_t time, unsigned depth)
{
	struct process *process = idmap_get(&tracker->newest, (uint64_t)pid);

	while (process && process->born > time && process->previous)
		process = process->previous;
	if (process && time <= process->ended)
		return process;

	struct process *taken = take_up(tracker, pid, time, depth);

	if (taken || process)
		return taken ? taken : process;
	return add_unknown(tracker, pid);
}

struct process *recall_process(struct tracker *tracker, pid_t pid, uint64_t time)
{
	return find(tracker, pid, time, 0);
}
