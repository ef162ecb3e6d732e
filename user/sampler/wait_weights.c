#include "sampler/wait_weights.h"

#include "base/macros.h"
#include "base/nanoseconds.h"

/* A late status of a thread that has moved stands for the ticks of this long at most. */
#define LONGEST_LATENESS (100 * MILLISECOND)
/* Names can come late, so a long wait is sent again: soon at first, and then less often. */
#define FIRST_RESEND (250 * MILLISECOND)
/* Of a period, at each tick. Under a half, so that a long wait stays one span of activity. */
#define DRIFT_PERCENT 19
#define NO_RUN_DELAY UINT64_MAX

void wait_weights_deinit(struct wait_weights *weights)
{
	for (EACH_VALUE(thread, &weights->threads))
		free(thread);
	array_free(&weights->threads);
	idmap_deinit(&weights->by_tid);
}

static void forget_unseen(struct wait_weights *weights)
{
	size_t kept = 0;

	for (EACH_VALUE(thread, &weights->threads)) {
		if (thread->tick > weights->swept) {
			weights->threads.items[kept++] = thread;
			continue;
		}
		idmap_remove(&weights->by_tid, thread->tid);
		free(thread);
	}
	weights->threads.count = kept;
	weights->swept = weights->tick;
}

void wait_weights_begin_tick(struct wait_weights *weights, uint64_t now, uint64_t end)
{
	if ((weights->tick - weights->swept) * weights->period >= SECOND)
		forget_unseen(weights);
	weights->previous = weights->tick;
	weights->tick = (MIN(now, end - 1) - weights->started) / weights->period + 1;
	weights->overdue = clock_before(now, end);
}

/* How many ticks a status can stand for, if its thread has moved. */
static uint64_t recent_ticks(const struct wait_weights *weights)
{
	return clock_before(LONGEST_LATENESS + weights->period, weights->overdue) / weights->period;
}

uint64_t wait_weights_end_tick(const struct wait_weights *weights)
{
	uint64_t ticks = weights->tick - weights->previous, gone = 0;

	for (size_t i = 0; ticks > recent_ticks(weights) && i < weights->threads.count; i++)
		gone += weights->threads.items[i]->tick == weights->previous &&
			weights->threads.items[i]->mark;
	return gone * ticks;
}

uint64_t wait_weights_next_due(const struct wait_weights *weights)
{
	uint64_t period = weights->period;
	uint64_t travelled =
		(period / 2 + weights->tick * (period / 100 * DRIFT_PERCENT)) % (2 * period);

	return weights->started + weights->tick * period +
	       MIN(travelled, 2 * period - 1 - travelled);
}

struct tracked_thread *wait_weights_find(struct wait_weights *weights,
					 const struct thread_status *status)
{
	struct tracked_thread *thread = idmap_get(&weights->by_tid, status->tid);

	if (!thread) {
		thread = *array_add(&weights->threads) = alloc_one(struct tracked_thread);
		idmap_set(&weights->by_tid, status->tid, thread);
	} else if (thread->start_time == status->start_time) {
		return thread;
	}

	bool is_new = status->start_time > weights->started;
	uint64_t unborn = clock_before(status->start_time, weights->started) / weights->period;

	*thread = (struct tracked_thread){
		.start_time = status->start_time,
		.tid = status->tid,
		.tick = MIN(MAX(weights->previous, unborn), weights->tick - 1),
		.counted = is_new ? 0 : status->run_delay,
	};
	return thread;
}

static bool has_run_delay(const struct thread_status *status)
{
	return status->kind == SAMPLE_RUNNABLE && status->run_delay != NO_RUN_DELAY;
}

static bool is_due(const struct wait_weights *weights, const struct tracked_thread *thread,
		   uint64_t tick)
{
	return wait_weights_time(weights, tick) >= thread->send_by;
}

struct wait_weight wait_weights_weigh(const struct wait_weights *weights,
				      const struct tracked_thread *thread,
				      const struct thread_status *status)
{
	bool has_stayed = thread->mark == waiting_mark(status);
	uint64_t ticks = weights->tick - thread->tick, most = ticks;

	if (status->kind == SAMPLE_ON_CPU)
		return (struct wait_weight){ 0 };
	/* The scheduler's count goes on after the end. */
	if (has_run_delay(status) && recent_ticks(weights))
		most = ticks =
			clock_before(status->run_delay + weights->period / 2, thread->counted) /
			weights->period;
	else if (!has_stayed)
		most = MIN(ticks, recent_ticks(weights));
	return (struct wait_weight){
		.ticks = (uint32_t)most,
		.missed = (uint32_t)(ticks - most),
		.is_repeat =
			has_stayed && (weights->overdue || !is_due(weights, thread, weights->tick)),
	};
}

void wait_weights_count(const struct wait_weights *weights, struct tracked_thread *thread,
			const struct thread_status *status, struct wait_weight weight)
{
	uint64_t now = wait_weights_time(weights, weights->tick);

	thread->tick = weights->tick;
	if (has_run_delay(status))
		thread->counted += weight.ticks * weights->period;
	if (!weight.ticks || weight.is_repeat)
		return;
	if (thread->mark != waiting_mark(status))
		thread->first_sent = now;
	thread->mark = waiting_mark(status);
	thread->send_by =
		now + MIN(FIRST_RESEND + 3 * (now - thread->first_sent), SAMPLE_LONGEST_REPEAT);
}

uint32_t wait_weights_next_mark(const struct wait_weights *weights,
				const struct tracked_thread *thread)
{
	return is_due(weights, thread, weights->tick + 1) ? 0 : thread->mark;
}
