#include "target/event_replay.h"

#include <unistd.h>

#define MAX_ANCESTORS 8

static struct process *add_unknown(struct tracker *tracker, pid_t pid)
{
	struct proc proc = { .pid = pid, .leader = -1, .directory = -1, .root = -1, .memory = -1 };
	struct process *process = tracker_add(tracker, &proc, 0);

	process->poll.lost_thread = true;
	return process;
}

/* The nearest of the process and its ancestors that is alive, and so has much the same root. */
static bool open_relative(const struct tracker *tracker, const struct event *birth,
			  struct proc *relative)
{
	for (int i = 0; birth && i < MAX_ANCESTORS; i++) {
		pid_t pid = birth->kind == EVENT_FORK ? birth->parent : birth->pid;

		if (proc_open(relative, pid, NULL))
			return true;
		birth = event_log_birth(&tracker->event_log, pid, birth->time - 1);
	}
	return proc_open(relative, getpid(), NULL);
}

static struct process *find(struct tracker *tracker, pid_t pid, uint64_t time, unsigned depth);

static struct process *replay_birth(struct tracker *tracker, const struct event *birth,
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

static const struct event *next_birth(const struct event_log *event_log, pid_t pid, uint64_t time)
{
	const struct event *event = NULL;

	do
		event = event_log_next(event_log, pid, time, event);
	while (event && !event_is_birth(event));
	return event;
}

/* Returns NULL if nothing can be learnt. /proc is no use once another program has the pid. */
static struct process *take_up(struct tracker *tracker, pid_t pid, uint64_t time, unsigned depth)
{
	const struct event_log *event_log = &tracker->event_log;
	const struct event *birth = event_log_birth(event_log, pid, time),
			   *end = next_birth(event_log, pid, time);
	struct process *process = NULL;

	if (!end && (!birth || birth->kind == EVENT_FORK))
		process = tracker_attach(tracker, pid, NULL);
	/* It may be in the middle of an exit that has already been reported. */
	if (process)
		process->poll.lost_thread = true;
	/* If that exit has taken its mappings, only the events still have them. */
	if (process && birth && !process->space.count && !process->proc.is_kernel_thread)
		process = NULL;
	if (process || (!birth && !end))
		return process;
	process = birth ? replay_birth(tracker, birth, depth) : add_unknown(tracker, pid);
	for (const struct event *event = birth;
	     birth && (event = event_log_next(event_log, pid, 0, event)) != end;) {
		if (event->kind == EVENT_MAP)
			tracker_add_mapping(tracker, process, &event->mapping, event->time);
		process->poll.lost_thread |= event->kind == EVENT_EXIT;
	}
	if (end)
		process_end(process, end->time);
	return process;
}

/* The last one to have had the pid by `time`, though it may have ended; or NULL. */
static struct process *find_known(const struct tracker *tracker, pid_t pid, uint64_t time)
{
	struct process *process = idmap_get(&tracker->newest, (uint64_t)pid);

	while (process && process->born > time && process->previous)
		process = process->previous;
	return process;
}

static struct process *find(struct tracker *tracker, pid_t pid, uint64_t time, unsigned depth)
{
	struct process *process = find_known(tracker, pid, time);

	if (process && time <= process->ended)
		return process;

	struct process *taken = take_up(tracker, pid, time, depth);

	if (taken || process)
		return taken ? taken : process;
	return add_unknown(tracker, pid);
}

struct process *event_replay_process(struct tracker *tracker, const struct sample *sample)
{
	pid_t pid = (pid_t)sample->pid;
	struct process *known = NULL;

	/* A target runs on briefly after /proc shows it gone, or shows a stranger instead. */
	if (sample->flags & SAMPLE_IS_EXITING && !tracker->policy->is_wide)
		known = find_known(tracker, pid, sample->time);
	return known ? known : find(tracker, pid, sample->time, 0);
}
