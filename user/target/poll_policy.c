#include "target/poll_policy.h"

/* A perf map has no times, so once it reuses addresses, only looking often can date its lines. */
#define CLOSE_POLL (50 * MILLISECOND)
#define QUICK_POLL (2 * MILLISECOND)
#define QUICK_POLL_SPELL SECOND
/* A thread's exit is reported a moment before /proc shows it. */
#define SECOND_LOOK SECOND
/* In a wide scope, one process's files get one part in this of a CPU, after a first burst. */
#define SHARE 10
#define BURST (SHARE * SECOND)
/* A process that is named from its memory has little to gain from a log that starts late. */
#define READ_POLL (2 * SECOND)
#define DORMANT (300 * SECOND)

const struct poll_policy poll_policy_for_targets = {
	.tick = 200 * MILLISECOND,
	.idle_poll = SECOND,
	.idle_check = SECOND,
	.search = 400 * MILLISECOND,
	.max_bytes = JIT_BYTES_MAX,
	.max_total_bytes = 1024 * MIB,
};

const struct poll_policy poll_policy_for_scope = {
	.tick = 250 * MILLISECOND,
	.idle_poll = 5 * SECOND,
	.idle_check = 60 * SECOND,
	.search = 10 * SECOND,
	.max_bytes = 64 * MIB,
	.max_total_bytes = 512 * MIB,
	.is_wide = true,
};

static void check_alive(const struct poll_policy *policy, struct process *process, uint64_t now)
{
	process->poll.next_check =
		now + (process->poll.lost_thread ? SECOND_LOOK : policy->idle_check);
	process->poll.lost_thread = false;
	if (process->ended == PROCESS_RUNNING && !proc_refresh(&process->proc))
		process_end(process, now);
}

/* What is written and then truncated between two polls is lost. */
static bool is_unsteady(const struct jit_index *index)
{
	return index->dumps.count > 1 || (index->dumps.count && index->dumps.items[0]->gap_count);
}

static uint64_t wanted_interval(const struct poll_policy *policy, const struct process *process,
				uint64_t now)
{
	const struct jit_index *index = &process->jit.index;
	bool relies_on_map = index->map && (!index->dumps.count ||
					    jit_files_readiness(&process->jit,
								now - policy->tick) == JIT_LAGGING);

	if (jit_files_have_backlog(&process->jit))
		return 0;
	if (relies_on_map && index->map->replaced && now < index->map->replaced + QUICK_POLL_SPELL)
		return QUICK_POLL;
	/* Otherwise, large batches of samples find what they need still in the CPU's cache. */
	return !policy->is_wide && (index->map || is_unsteady(index)) ? CLOSE_POLL : policy->tick;
}

static bool is_due(const struct poll_policy *policy, const struct process *process, uint64_t now,
		   bool force)
{
	uint64_t interval = wanted_interval(policy, process, now);

	if (process->vms && process->runtimes == process->read_runtimes &&
	    !process_has_log(process) && !force &&
	    process->poll.polled > process->poll.taken_up + READ_POLL &&
	    now < process->poll.polled + READ_POLL)
		return false;
	if (!interval || (process->poll.waiting_samples &&
			  (force || now >= process->poll.polled + interval / 2)))
		return true;
	return now >= process->poll.polled + policy->idle_poll &&
	       (!policy->is_wide || jit_files_any(&process->jit));
}

uint64_t poll_policy_serve(const struct poll_policy *policy, struct process *process, uint64_t now,
			   bool force)
{
	const struct clock *clock = process->jit.writer.clock;

	if (process->poll.lost_thread || now >= process->poll.next_check)
		check_alive(policy, process, now);
	if (process->poll.paid_until > now)
		return MIN(process->poll.paid_until - now, policy->tick);
	if (is_due(policy, process, now, force)) {
		uint64_t start = clock_now(clock);

		process_poll(process, now);
		if (policy->is_wide)
			process->poll.paid_until =
				MAX(process->poll.paid_until, clock_before(now, BURST)) +
				MIN(clock_now(clock) - start, SECOND) * SHARE;
	}
	return wanted_interval(policy, process, now);
}

bool poll_policy_is_dormant(const struct poll_policy *policy, const struct process *process,
			    uint64_t now)
{
	return policy->is_wide && !jit_files_any(&process->jit) && !process->family.parent &&
	       MAX(process->poll.sampled, process->poll.taken_up) + DORMANT < now;
}
