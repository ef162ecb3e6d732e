#include "record/hold.h"

#include "symbolize/recall.h"

/* Some runtimes log code a little after it starts to run. */
#define SHORTEST_WAIT (100 * MILLISECOND)
#define LONGEST_WAIT SECOND
#define MAX_BYTES (12 * MIB)
/* Samples from different CPUs enter the ring nearly, but not quite, in order. */
#define DISORDER (250 * MILLISECOND)

struct held_sample {
	struct held_sample *next;
	struct process *process;
	uint64_t bytes[];
};

static const struct sample *sample_of(const struct held_sample *held)
{
	return (const struct sample *)held->bytes;
}

static void drop_first(struct hold *hold)
{
	struct held_sample *held = hold->first;

	hold->first = held->next;
	hold->bytes -= sample_size(sample_of(held));
	if (held->process)
		held->process->waiting--;
	fifo_drop(&hold->memory);
}

void hold_deinit(struct hold *hold)
{
	while (hold->first)
		drop_first(hold);
}

void hold_add(struct hold *hold, const struct sample *sample)
{
	struct held_sample *held = fifo_take(&hold->memory, sizeof(*held) + sample_size(sample));

	*held = (struct held_sample){ 0 };
	memcpy(held->bytes, sample, sample_size(sample));
	*(hold->first ? &hold->last->next : &hold->first) = held;
	hold->last = held;
	if (!hold->unassigned)
		hold->unassigned = held;
	hold->bytes += sample_size(sample);
	hold->received++;
}

void hold_assign(struct hold *hold, struct tracker *tracker)
{
	for (struct held_sample *held = hold->unassigned; held; held = held->next) {
		const struct sample *sample = sample_of(held);

		held->process = recall_process(tracker, (pid_t)sample->pid, sample->time);
		held->process->waiting++;
		held->process->sampled = sample->time;
	}
	hold->unassigned = NULL;
}

bool hold_is_full(const struct hold *hold)
{
	return hold->bytes > MAX_BYTES;
}

static bool may_leave(const struct held_sample *held, uint64_t now, enum hold_urgency urgency)
{
	uint64_t time = sample_of(held)->time;
	enum jit_readiness readiness = process_readiness(held->process, time);

	if (readiness == JIT_LAGGING && now >= time + LONGEST_WAIT)
		jit_files_give_up(&held->process->jit, time);
	if (urgency == HOLD_NOW || (urgency == HOLD_HURRY && readiness != JIT_LAGGING))
		return true;
	return now >= time + (readiness == JIT_READY ? SHORTEST_WAIT : LONGEST_WAIT);
}

uint64_t hold_next_time(const struct hold *hold)
{
	return hold->first ? sample_of(hold->first)->time : UINT64_MAX;
}

void hold_release(struct hold *hold, struct resolver *resolver, uint64_t until, uint64_t now,
		  enum hold_urgency urgency)
{
	/* Once full, make enough room that the next sample does not fill it again. */
	size_t limit = hold_is_full(hold) ? MAX_BYTES / 4 * 3 : MAX_BYTES;

	while (hold_next_time(hold) < until &&
	       (may_leave(hold->first, now, urgency) || hold->bytes > limit)) {
		if (!hold->first->process->is_launcher)
			resolver_add(resolver, sample_of(hold->first), hold->first->process);
		drop_first(hold);
	}
}

uint64_t hold_horizon(const struct hold *hold, uint64_t now)
{
	return clock_before(MIN(hold_next_time(hold), now), DISORDER);
}
