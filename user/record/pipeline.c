#include "record/pipeline.h"

#include "base/descriptors.h"
#include "base/log.h"
#include "proc/user.h"
#include "target/recovery.h"

#define LONGEST_FLUSH (60 * SECOND)
/* So many bytes of samples are still in the CPU's cache when they are resolved. */
#define PIECE (128 * KIB)
#define MOST_PIECES 32
#define QUIET_SPELL (5 * MILLISECOND)
/* More than any one step opens and closes again. */
#define SPARE_DESCRIPTORS 8
/* Twice the longest that the loop ever sleeps. */
#define SHORTEST_ABSENCE (500 * MILLISECOND)

static void on_arrival(const struct sample *sample, struct process *process, void *context)
{
	struct pipeline *pipeline = context;
	bool will_wait = process_has_log(process) || sample->time >= pipeline->gate ||
			 recovery_is_pending(process, sample->time);
	uint64_t patience = vm_table_observe(&pipeline->vms, process, sample, will_wait);

	if (patience != UINT64_MAX)
		pipeline->next_look = MIN(pipeline->next_look, pipeline->collected + patience);
	resolver_observe(&pipeline->resolver, sample, process);
	if (will_wait || !process->vms)
		waits_observe(&pipeline->waits, process, sample);
}

static void add_to_sinks(const struct resolved_sample *sample, void *context)
{
	const struct pipeline *pipeline = context;

	for (EACH_VALUE(sink, &pipeline->sinks))
		sink->add(sink, sample);
}

static void on_release(const struct sample *sample, struct process *process, void *context)
{
	struct pipeline *pipeline = context;
	struct resolved_sample resolved = resolver_resolve(&pipeline->resolver, sample, process);

	if (waits_label(&pipeline->waits, process, sample, &resolved))
		add_to_sinks(&resolved, pipeline);
	task_sampler_meet(&pipeline->tasks, process, sample);
	if (!resolved.is_repeat && !(sample->flags & SAMPLE_IS_EXITING))
		vm_table_refresh(&pipeline->vms, process);
}

bool pipeline_init(struct pipeline *pipeline, const struct pipeline_options *options,
		   struct profile *profile, struct error *error)
{
	struct sampler_options sampling = options->sampling;

	sampling.reads_vms = options->readable;
	*pipeline = (struct pipeline){
		.queue = { .on_arrival = on_arrival,
			   .on_release = on_release,
			   .context = pipeline },
		.next_look = UINT64_MAX,
		.gate = UINT64_MAX,
	};
	if (!file_helper_init(&pipeline->file_helper, error))
		return false;
	pipeline->sampler = sampler_create(&sampling, error);
	if (!pipeline->sampler) {
		file_helper_deinit(&pipeline->file_helper);
		return false;
	}
	user_shed_admin();
	clock_init(&pipeline->clock);
	tracker_init(&pipeline->tracker, &pipeline->clock,
		     options->sampling.scope == SCOPE_TARGETS ? &poll_policy_for_targets
							      : &poll_policy_for_scope);
	pipeline->tracker.file_helper = &pipeline->file_helper;
	vm_table_init(&pipeline->vms, options->readable, &options->reading, pipeline->sampler,
		      &pipeline->clock);
	resolver_init(&pipeline->resolver, &options->resolving, profile, pipeline->sampler);
	waits_init(&pipeline->waits, profile, &pipeline->vms, options->sampling.mode);
	task_sampler_init(&pipeline->tasks, &pipeline->vms, &pipeline->resolver, add_to_sinks,
			  pipeline);
	tracker_add_observer(&pipeline->tracker, &pipeline->vms.observer);
	tracker_add_observer(&pipeline->tracker, &pipeline->waits.observer);
	tracker_add_observer(&pipeline->tracker, &pipeline->tasks.observer);
	tracker_add_observer(&pipeline->tracker, &pipeline->resolver.observer);
	return true;
}

void pipeline_deinit(struct pipeline *pipeline)
{
	sample_queue_deinit(&pipeline->queue);
	tracker_deinit(&pipeline->tracker);
	task_sampler_deinit(&pipeline->tasks);
	waits_deinit(&pipeline->waits);
	resolver_deinit(&pipeline->resolver);
	vm_table_deinit(&pipeline->vms);
	sampler_destroy(pipeline->sampler);
	file_helper_deinit(&pipeline->file_helper);
	array_free(&pipeline->sinks);
}

void pipeline_add_sink(struct pipeline *pipeline, struct sample_sink *sink)
{
	*array_add(&pipeline->sinks) = sink;
}

uint64_t pipeline_dropped(const struct pipeline *pipeline)
{
	return sampler_losses(pipeline->sampler).dropped + task_sampler_dropped(&pipeline->tasks);
}

static void on_sample(const struct sample *sample, void *context)
{
	struct pipeline *pipeline = context;

	pipeline->last_activity = MAX(pipeline->last_activity, (uint64_t)sample->time);
	sample_queue_add(&pipeline->queue, sample);
}

static void on_event(const struct event *event, void *context)
{
	struct pipeline *pipeline = context;
	bool is_own = tracker_apply(&pipeline->tracker, event);

	pipeline->had_own_event |= is_own;
	if (is_own || event->kind == EVENT_LOST)
		pipeline->last_activity = MAX(pipeline->last_activity, event->time);
}

static void note_absence(struct pipeline *pipeline, uint64_t now)
{
	struct sampler_losses losses = sampler_losses(pipeline->sampler);
	uint64_t overflowed = losses.dropped - losses.throttled - losses.late;

	if (pipeline->collected && now > pipeline->collected + SHORTEST_ABSENCE &&
	    overflowed > pipeline->overflowed) {
		pipeline->absence.dropped += overflowed - pipeline->overflowed;
		pipeline->absence.span += now - pipeline->collected;
	}
	pipeline->collected = now;
	pipeline->overflowed = overflowed;
}

static void check_descriptors(struct pipeline *pipeline, uint64_t now)
{
	struct error error;

	pipeline->descriptors_checked = now;
	if (!pipeline->warned_descriptors && !descriptors_require(SPARE_DESCRIPTORS, &error))
		log_once(&pipeline->warned_descriptors, "some code may go unnamed: %s",
			 error.message);
}

/* Call this after reading samples, so that each event that they depend on is in its buffer. */
static uint64_t take_events(struct pipeline *pipeline)
{
	uint64_t now = pipeline_now(pipeline);

	note_absence(pipeline, now);
	sampler_read_events(pipeline->sampler, now, on_event, pipeline);
	if (now >= pipeline->next_look)
		pipeline->next_look = UINT64_MAX;
	sample_queue_assign(&pipeline->queue, &pipeline->tracker, now);
	recovery_run(&pipeline->tracker, now);
	/* Processes that took the last ones may have ended, and be freed before the next check. */
	if (pipeline->had_own_event)
		check_descriptors(pipeline, now);
	return now;
}

static uint64_t collect(struct pipeline *pipeline)
{
	pipeline->had_own_event = false;
	for (int pieces = 1;; pieces++) {
		size_t most = pieces < MOST_PIECES ? PIECE : SIZE_MAX;
		bool has_more = sampler_read_samples(pipeline->sampler, most, on_sample, pipeline);
		uint64_t now = take_events(pipeline);

		if (!has_more || pieces == MOST_PIECES)
			return now;
		sample_queue_release(&pipeline->queue, pipeline->gate, now, RELEASE_UNLOGGED);
	}
}

static void tick(struct pipeline *pipeline, uint64_t now, enum release_urgency urgency)
{
	bool force = urgency != RELEASE_PATIENTLY || sample_queue_is_full(&pipeline->queue);

	pipeline->next_tick = now + tracker_poll(&pipeline->tracker, now, force);
	sample_queue_release(&pipeline->queue, pipeline->gate, now, urgency);
	if (force || now >= pipeline->descriptors_checked + SECOND)
		check_descriptors(pipeline, now);
	tracker_advance(&pipeline->tracker, sample_queue_horizon(&pipeline->queue, now));
}

void pipeline_read_logs(struct pipeline *pipeline, uint64_t patience)
{
	uint64_t now = pipeline_now(pipeline), deadline = now + patience;

	/* History that was overwritten before now is dropped as it is read. */
	tracker_advance(&pipeline->tracker, sample_queue_horizon(&pipeline->queue, now));
	do {
		now = collect(pipeline);
		tick(pipeline, now, RELEASE_PATIENTLY);
	} while (pipeline->next_tick == now && now < deadline);
}

/* Returns whether events ended the sleep. */
static bool sleep_until(struct pipeline *pipeline, int fd, uint64_t deadline)
{
	uint64_t now = pipeline_now(pipeline);
	bool is_quiet = now < pipeline->quiet_until;

	deadline = MIN(deadline, pipeline->next_tick);
	deadline = MIN(deadline, pipeline->next_look);
	if (is_quiet)
		deadline = MIN(deadline, pipeline->quiet_until);
	return sampler_wait(pipeline->sampler, !is_quiet, fd, clock_before(deadline, now));
}

void pipeline_turn(struct pipeline *pipeline, int fd, uint64_t deadline)
{
	bool for_events =
		sleep_until(pipeline, fd, MIN(deadline, task_sampler_next_due(&pipeline->tasks)));

	task_sampler_run(&pipeline->tasks, pipeline->gate);

	uint64_t now = collect(pipeline);

	if (for_events && !pipeline->had_own_event && !pipeline->tracker.policy->is_wide)
		pipeline->quiet_until = now + QUIET_SPELL;
	if (now >= pipeline->next_tick || sample_queue_is_full(&pipeline->queue))
		tick(pipeline, now, RELEASE_PATIENTLY);
	else
		sample_queue_release(&pipeline->queue, pipeline->gate, now, RELEASE_UNLOGGED);
}

void pipeline_empty_queue(struct pipeline *pipeline, uint64_t deadline)
{
	for (;;) {
		uint64_t now = collect(pipeline);

		tick(pipeline, now, now < deadline ? RELEASE_HURRIEDLY : RELEASE_ALL);
		if (sample_queue_oldest(&pipeline->queue) >= pipeline->gate)
			break;
		sleep_until(pipeline, -1, pipeline_now(pipeline) + QUIET_SPELL);
	}
}

void pipeline_empty_queue_and_sinks(struct pipeline *pipeline, uint64_t deadline)
{
	pipeline_empty_queue(pipeline, deadline);
	for (size_t i = 0; i < pipeline->sinks.count; i++) {
		struct sample_sink *sink = pipeline->sinks.items[i];
		uint64_t patience = clock_before(deadline, pipeline_now(pipeline));

		if (sink->flush)
			sink->flush(sink, MIN(patience, LONGEST_FLUSH));
	}
}

bool pipeline_forget_names(struct pipeline *pipeline)
{
	for (size_t i = 0; i < pipeline->sinks.count; i++) {
		struct sample_sink *sink = pipeline->sinks.items[i];

		if (sink->forget_names && !sink->forget_names(sink))
			return false;
	}
	resolver_forget_names(&pipeline->resolver);
	reasons_deinit(&pipeline->waits.reasons);
	return true;
}

void pipeline_stop_sampling(struct pipeline *pipeline)
{
	sampler_stop(pipeline->sampler);
	tracker_search(&pipeline->tracker);
	pipeline->gate = UINT64_MAX;
}

uint64_t pipeline_read_backlog(struct pipeline *pipeline)
{
	uint64_t now = collect(pipeline);

	tracker_waive_shares(&pipeline->tracker);
	tracker_poll(&pipeline->tracker, now, true);
	sample_queue_release(&pipeline->queue, pipeline->gate, now, RELEASE_PATIENTLY);
	tracker_advance(&pipeline->tracker, sample_queue_horizon(&pipeline->queue, now));
	return sample_queue_awaits_backlog(&pipeline->queue) ? tracker_backlog(&pipeline->tracker)
							     : 0;
}

void pipeline_end(struct pipeline *pipeline)
{
	pipeline_stop_sampling(pipeline);
	pipeline_empty_queue_and_sinks(pipeline, UINT64_MAX);
}
