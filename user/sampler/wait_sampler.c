#include "sampler/wait_sampler.h"

#include <sys/eventfd.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "base/worker.h"
#include "proc/user.h"

#define WAKE_BYTES MIB
#define MAX_BYTES (64 * MIB)
#define LAST_TICK_PATIENCE SECOND

/* Samples end to end. */
struct sample_batch {
	ARRAY(uint8_t) bytes;
	uint64_t dropped;
};

struct wait_sampler {
	struct worker worker; /* its lock guards the next four */
	struct sample_batch kept;
	uint64_t end;	/* 0 until it is started */
	bool has_ended; /* it has run the last tick */

	struct clock clock;
	struct wait_tick tick;
	int wake;
	struct sample_batch collected;
	size_t handed; /* bytes of those */
};

static bool keep(const struct sample *sample, bool is_urgent, void *context)
{
	struct wait_sampler *sampler = context;

	worker_lock(&sampler->worker);

	size_t before = sampler->kept.bytes.count, after = before + sample_size(sample);

	if (after <= MAX_BYTES)
		array_append(&sampler->kept.bytes, sample, after - before);
	worker_unlock(&sampler->worker);
	if (is_urgent || (before < WAKE_BYTES && after >= WAKE_BYTES))
		eventfd_write(sampler->wake, 1);
	return after <= MAX_BYTES;
}

static void *run(void *context)
{
	struct wait_sampler *sampler = context;
	struct wait_tick *tick = &sampler->tick;

	user_shed_admin();
	worker_ask_for_short_slices();
	worker_lock(&sampler->worker);
	while (!sampler->worker.is_stopping) {
		uint64_t now = clock_now(&sampler->clock);
		uint64_t due = wait_weights_next_due(&tick->weights), end = sampler->end;

		if (due >= end) {
			sampler->has_ended = true;
			worker_wake(&sampler->worker);
			worker_wait(&sampler->worker, UINT64_MAX);
		} else if (now < due) {
			worker_wait(&sampler->worker, worker_now() + due - now);
		} else {
			worker_unlock(&sampler->worker);
			wait_tick_run(tick, now, end);
			worker_lock(&sampler->worker);
			sampler->kept.dropped += tick->missed;
			tick->missed = 0;
		}
	}
	worker_unlock(&sampler->worker);
	return NULL;
}

struct wait_sampler *wait_sampler_create(const struct wait_tick_options *options, uint64_t period,
					 struct error *error)
{
	struct wait_sampler *sampler = alloc_one(struct wait_sampler);
	bool has_tick = wait_tick_init(&sampler->tick, options, error);

	clock_init(&sampler->clock);
	sampler->tick.weights.period = period;
	sampler->tick.handler = keep;
	sampler->tick.context = sampler;
	sampler->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (has_tick && sampler->wake < 0)
		error_set(error, "cannot create an event: %m; free some memory");
	else if (has_tick && worker_start(&sampler->worker, run, sampler, error))
		return sampler;
	wait_sampler_destroy(sampler);
	return NULL;
}

void wait_sampler_destroy(struct wait_sampler *sampler)
{
	if (!sampler)
		return;
	worker_stop(&sampler->worker);
	wait_tick_deinit(&sampler->tick);
	cleanup_fd(&sampler->wake);
	array_free(&sampler->kept.bytes);
	array_free(&sampler->collected.bytes);
	free(sampler);
}

void wait_sampler_start(struct wait_sampler *sampler, uint64_t end)
{
	worker_lock(&sampler->worker);
	sampler->tick.weights.started = clock_now(&sampler->clock);
	sampler->end = end;
	sampler->has_ended = false;
	worker_wake(&sampler->worker);
	worker_unlock(&sampler->worker);
}

void wait_sampler_stop(struct wait_sampler *sampler)
{
	uint64_t deadline = worker_now() + LAST_TICK_PATIENCE;

	worker_lock(&sampler->worker);
	sampler->end = MIN(sampler->end, clock_now(&sampler->clock));
	worker_wake(&sampler->worker);
	while (!sampler->has_ended && worker_now() < deadline)
		worker_wait(&sampler->worker, deadline);
	worker_unlock(&sampler->worker);
}

int wait_sampler_fd(const struct wait_sampler *sampler)
{
	return sampler->wake;
}

uint64_t wait_sampler_collect(struct wait_sampler *sampler)
{
	struct sample_batch spare = { .bytes = sampler->collected.bytes };
	eventfd_t wakes;

	spare.bytes.count = sampler->handed = 0;
	if (spare.bytes.capacity > 4 * WAKE_BYTES)
		array_free(&spare.bytes);
	eventfd_read(sampler->wake, &wakes);
	worker_lock(&sampler->worker);
	sampler->collected = sampler->kept;
	sampler->kept = spare;
	worker_unlock(&sampler->worker);
	return sampler->collected.dropped;
}

void wait_sampler_hand_over(struct wait_sampler *sampler, uint64_t until, sample_handler *handler,
			    void *context)
{
	while (sampler->handed < sampler->collected.bytes.count) {
		const struct sample *sample =
			(void *)(sampler->collected.bytes.items + sampler->handed);

		if (sample->time > until)
			break;
		handler(sample, context);
		sampler->handed += sample_size(sample);
	}
}
