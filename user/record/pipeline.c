#include "record/pipeline.h"

#include <poll.h>

#include "proc/user.h"

#define QUIET_SPELL (5 * MILLISECOND)
#define LONGEST_CATCH_UP (3 * SECOND)

bool pipeline_init(struct pipeline *pipeline, const struct sampler_options *sampling,
		   const struct resolver_options *resolving, struct profile *profile,
		   struct error *error)
{
	*pipeline =
		(struct pipeline){ .sampler = sampler_create(sampling, error), .gate = UINT64_MAX };
	if (!pipeline->sampler)
		return false;
	user_shed_admin();
	clock_init(&pipeline->clock);
	tracker_init(&pipeline->tracker, &pipeline->clock,
		     sampling->scope == SCOPE_TARGETS ? &pace_for_targets : &pace_for_scope);
	resolver_init(&pipeline->resolver, resolving, pipeline->sampler, profile);
	pipeline->tracker.listener = &pipeline->resolver.listener;
	return true;
}

void pipeline_deinit(struct pipeline *pipeline)
{
	hold_deinit(&pipeline->hold);
	resolver_deinit(&pipeline->resolver);
	tracker_deinit(&pipeline->tracker);
	sampler_destroy(pipeline->sampler);
}

static void on_sample(const struct sample *sample, void *pipeline)
{
	hold_add(&((struct pipeline *)pipeline)->hold, sample);
}

static void on_event(const struct event *event, void *context)
{
	struct pipeline *pipeline = context;

	pipeline->had_own_event |= tracker_apply(&pipeline->tracker, event);
}

/* Samples first: every event that they depend on is then already in its buffer. */
static uint64_t collect(struct pipeline *pipeline)
{
	sampler_read_samples(pipeline->sampler, on_sample, pipeline);

	uint64_t now = pipeline_now(pipeline);

	pipeline->had_own_event = false;
	sampler_read_events(pipeline->sampler, now, on_event, pipeline);
	hold_assign(&pipeline->hold, &pipeline->tracker);
	return now;
}

static void tick(struct pipeline *pipeline, uint64_t now, enum hold_urgency urgency)
{
	bool force = urgency != HOLD_PATIENT || hold_is_full(&pipeline->hold);

	pipeline->next_tick = now + tracker_poll(&pipeline->tracker, now, force);
	hold_release(&pipeline->hold, &pipeline->resolver, pipeline->gate, now, urgency);
	tracker_advance(&pipeline->tracker, hold_horizon(&pipeline->hold, now));
}

void pipeline_catch_up(struct pipeline *pipeline)
{
	uint64_t now = pipeline_now(pipeline), deadline = now + LONGEST_CATCH_UP;

	/* History that was overwritten before now is dropped as it is read. */
	tracker_advance(&pipeline->tracker, hold_horizon(&pipeline->hold, now));
	do {
		now = collect(pipeline);
		tick(pipeline, now, HOLD_PATIENT);
	} while (pipeline->next_tick == now && now < deadline);
}

static void sleep_until(struct pipeline *pipeline, int fd, uint64_t deadline, bool *for_events)
{
	uint64_t now = pipeline_now(pipeline);
	bool is_quiet = now < pipeline->quiet_until;
	struct pollfd fds[] = {
		{ is_quiet ? -1 : sampler_events_fd(pipeline->sampler), POLLIN, 0 },
		{ sampler_samples_fd(pipeline->sampler), POLLIN, 0 },
		{ fd, POLLIN, 0 },
	};

	deadline = MIN(deadline, pipeline->next_tick);
	if (is_quiet)
		deadline = MIN(deadline, pipeline->quiet_until);

	uint64_t span = clock_before(deadline, now);
	struct timespec timeout = { (time_t)(span / SECOND), (long)(span % SECOND) };

	ppoll(fds, ARRAY_SIZE(fds), &timeout, NULL);
	*for_events = fds[0].revents;
}

void pipeline_run(struct pipeline *pipeline, int fd, uint64_t deadline)
{
	bool for_events;

	sleep_until(pipeline, fd, deadline, &for_events);

	uint64_t now = collect(pipeline);

	if (for_events && !pipeline->had_own_event && !pipeline->tracker.pace->is_wide)
		pipeline->quiet_until = now + QUIET_SPELL;
	if (now >= pipeline->next_tick || hold_is_full(&pipeline->hold))
		tick(pipeline, now, HOLD_PATIENT);
}

void pipeline_drain(struct pipeline *pipeline, uint64_t deadline)
{
	bool for_events;

	for (;;) {
		uint64_t now = collect(pipeline);

		tick(pipeline, now, now < deadline ? HOLD_HURRY : HOLD_NOW);
		if (hold_next_time(&pipeline->hold) >= pipeline->gate)
			return;
		sleep_until(pipeline, -1, pipeline_now(pipeline) + QUIET_SPELL, &for_events);
	}
}

void pipeline_finish(struct pipeline *pipeline)
{
	sampler_stop(pipeline->sampler);
	tracker_search(&pipeline->tracker);
	pipeline->gate = UINT64_MAX;
	pipeline_drain(pipeline, UINT64_MAX);
}
