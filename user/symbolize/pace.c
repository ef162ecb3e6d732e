#include "symbolize/pace.h"

/* A perf map has no times, so once it reuses addresses, only looking often can date its lines. */
#define CLOSE_POLL (50 * MILLISECOND)
#define QUICK_POLL (2 * MILLISECOND)
#define QUICK_POLL_SPELL SECOND
/* A thread's exit is reported a moment before /proc shows it. */
#define SECOND_LOOK SECOND
/* In a wide scope, one process's files get one part in this of a CPU, after a first burst. */
#define SHARE 10
#define BURST (SHARE * SECOND)
#define DORMANT (300 * SECOND)

const struct pace pace_for_targets = {
	200 * MILLISECOND, SECOND, SECOND, 400 * MILLISECOND, JIT_BYTES_MAX, false,
};

const struct pace pace_for_scope = {
	250 * MILLISECOND, 5 * SECOND, 60 * SECOND, 10 * SECOND, 64 * MIB, true,
};

static void check_alive(const struct pace *pace, struct process *process, uint64_t now)
{
	process->next_check = now + (process->lost_thread ? SECOND_LOOK : pace->idle_check);
	process->lost_thread = false;
	if (process->ended == PROCESS_RUNNING && !proc_refresh(&process->proc))
		process_end(process, now);
}

/* What is written and then truncated between two polls is lost. */
static bool is_unsteady(const struct jit_index *index)
{
	return index->dumps.count > 1 || (index->dumps.count && index->dumps.items[0]->gap_count);
}

static uint64_t wanted_interval(const struct pace *pace, const struct process *process,
				uint64_t now)
{
	const struct jit_index *index = &process->jit.index;
	bool relies_on_map =
		index->map && (!index->dumps.count ||
			       jit_files_readiness(&process->jit, now - pace->tick) == JIT_LAGGING);

	if (jit_files_have_backlog(&process->jit))
		return 0;
	if (relies_on_map && index->map->replaced && now < index->map->replaced + QUICK_POLL_SPELL)
		return QUICK_POLL;
	/* Otherwise, large batches of samples find what they need still in the CPU's cache. */
	return !pace->is_wide && (index->map || is_unsteady(index)) ? CLOSE_POLL : pace->tick;
}

static bool is_due(const struct pace *pace, const struct process *process, uint64_t now, bool force)
{
	uint64_t interval = wanted_interval(pace, process, now);

	if (!interval || (process->waiting && (force || now >= process->polled + interval / 2)))
		return true;
	return now >= process->polled + pace->idle_poll &&
	       (!pace->is_wide || jit_files_any(&process->jit));
}

uint64_t pace_serve(const struct pace *pace, struct process *process, uint64_t now, bool force)
{
	const struct clock *clock = process->jit.writer.clock;

	if (process->lost_thread || now >= process->next_check)
		check_alive(pace, process, now);
	if (process->paid_until > now)
		return MIN(process->paid_until - now, pace->tick);
	if (is_due(pace, process, now, force)) {
		uint64_t start = clock_now(clock);

		process_poll(process, now);
		if (pace->is_wide)
			process->paid_until = MAX(process->paid_until, clock_before(now, BURST)) +
					      MIN(clock_now(clock) - start, SECOND) * SHARE;
	}
	return wanted_interval(pace, process, now);
}

bool pace_is_dormant(const struct pace *pace, const struct process *process, uint64_t now)
{
	return pace->is_wide && !jit_files_any(&process->jit) && !process->parent &&
	       MAX(process->sampled, process->taken_up) + DORMANT < now;
}
