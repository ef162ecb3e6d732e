#include "record/sample_queue.h"

#include <inttypes.h>

#include "base/log.h"
#include "target/event_replay.h"
#include "target/recovery.h"

/* Some runtimes log code a little after it starts to run. */
#define SHORTEST_WAIT (100 * MILLISECOND)
#define LONGEST_WAIT SECOND
#define MAX_BYTES (12 * MIB)
#define MAX_HELD_BYTES (128 * MIB)
/* Samples from different CPUs enter the ring nearly, but not quite, in order. */
#define DISORDER (250 * MILLISECOND)

struct process_samples {
	struct process *process;
	struct sample_list held; /* these come first */
	struct sample_list list;
};

static uint64_t list_time(const struct sample_list *list)
{
	return list->first ? sample_of(list->first)->time : UINT64_MAX;
}

/* These three return UINT64_MAX if there is no such sample. */

static uint64_t first_held_time(const struct process_samples *samples)
{
	return list_time(&samples->held);
}

static uint64_t first_unheld_time(const struct process_samples *samples)
{
	return list_time(&samples->list);
}

static uint64_t first_time(const struct process_samples *samples)
{
	return list_time(samples->held.first ? &samples->held : &samples->list);
}

static void drop_first(struct sample_queue *queue, struct process_samples *samples)
{
	if (samples->held.first)
		sample_list_drop_first(&samples->held, &queue->held_bytes);
	else
		sample_list_drop_first(&samples->list, &queue->bytes);
	if (!samples->held.first)
		samples->process->poll.held_since = 0;
	samples->process->poll.waiting_samples--;
}

static void forget_idle_processes(struct sample_queue *queue)
{
	size_t kept = 0;

	for (size_t i = 0; i < queue->processes.count; i++) {
		struct process_samples *samples = queue->processes.items[i];

		if (first_time(samples) != UINT64_MAX) {
			queue->processes.items[kept++] = samples;
			continue;
		}
		idmap_remove(&queue->by_serial, samples->process->serial);
		free(samples);
	}
	queue->processes.count = kept;
}

void sample_queue_deinit(struct sample_queue *queue)
{
	while (queue->unassigned.first)
		sample_list_drop_first(&queue->unassigned, &queue->bytes);
	for (size_t i = 0; i < queue->processes.count; i++)
		while (first_time(queue->processes.items[i]) != UINT64_MAX)
			drop_first(queue, queue->processes.items[i]);
	forget_idle_processes(queue);
	array_free(&queue->processes);
	idmap_deinit(&queue->by_serial);
}

void sample_queue_add(struct sample_queue *queue, const struct sample *sample)
{
	sample_list_add(&queue->unassigned, &queue->bytes, sample);
	queue->received += sample->weight;
}

static struct process_samples *samples_of(struct sample_queue *queue, struct process *process)
{
	struct process_samples *samples = idmap_get(&queue->by_serial, process->serial);

	if (!samples) {
		samples = *array_add(&queue->processes) = alloc_one(struct process_samples);
		samples->process = process;
		idmap_set(&queue->by_serial, process->serial, samples);
	}
	return samples;
}

void sample_queue_assign(struct sample_queue *queue, struct tracker *tracker, uint64_t now)
{
	for (struct queued_sample *queued; (queued = sample_list_pop(&queue->unassigned));) {
		const struct sample *sample = sample_of(queued);
		struct process *process = event_replay_process(tracker, sample);
		struct process_samples *samples = samples_of(queue, process);

		sample_list_push(&samples->list, queued);
		process->poll.waiting_samples++;
		process->poll.sampled = sample->time;
		/* Unless it has a log, its samples are then named before it can exit. */
		if (process->vms && !process->poll.polled)
			process_poll(process, now);
		if (!(sample->flags & SAMPLE_IS_REPEAT))
			queue->on_arrival(sample, process, queue->context);
	}
}

bool sample_queue_is_full(const struct sample_queue *queue)
{
	return queue->bytes > MAX_BYTES;
}

static bool first_may_leave(const struct process_samples *samples, uint64_t now,
			    enum release_urgency urgency)
{
	struct process *process = samples->process;
	uint64_t time = first_time(samples);

	if (recovery_is_pending(process, time) && urgency != RELEASE_ALL &&
	    now < time + LONGEST_WAIT)
		return false;
	if (process->vms && process->poll.polled && !process_has_log(process))
		return true;
	if (urgency == RELEASE_UNLOGGED ||
	    (urgency == RELEASE_PATIENTLY && process_backlog(process, time)))
		return false;

	enum jit_readiness readiness = process_readiness(process, time);

	if (readiness == JIT_LAGGING && now >= time + LONGEST_WAIT)
		jit_files_give_up(&process->jit, time);
	if (urgency == RELEASE_ALL || (urgency == RELEASE_HURRIEDLY && readiness != JIT_LAGGING))
		return true;
	return now >= time + (readiness == JIT_READY ? SHORTEST_WAIT : LONGEST_WAIT);
}

static void release_first(struct sample_queue *queue, struct process_samples *samples)
{
	const struct sample *sample =
		sample_of(samples->held.first ? samples->held.first : samples->list.first);
	struct process *process = samples->process;
	uint64_t backlog = process_backlog(process, sample->time);

	if (backlog) {
		queue->outran_backlog++;
		log_once(&process->poll.warned_backlog,
			 "the JIT code of process %d is unnamed in samples that could not wait for "
			 "the last %" PRIu64 " MiB of its logs to be read",
			 process->proc.pid, ALIGN_UP(backlog, MIB) / MIB);
	}
	recovery_give_up(process, sample->time);
	if (!process->is_launcher)
		queue->on_release(sample, process, queue->context);
	drop_first(queue, samples);
}

static void hold_all(struct sample_queue *queue, struct process_samples *samples)
{
	samples->process->poll.held_since = MAX(clock_before(first_time(samples), DISORDER), 1);
	for (struct queued_sample *queued; (queued = sample_list_pop(&samples->list));) {
		sample_list_push(&samples->held, queued);
		queue->held_bytes += sample_size(sample_of(queued));
		queue->bytes -= sample_size(sample_of(queued));
	}
}

typedef uint64_t sample_choice(const struct process_samples *samples);

/* Returns NULL if no process is listed. */
static struct process_samples *find_oldest(const struct sample_queue *queue, sample_choice *time_of)
{
	struct process_samples *oldest = NULL;

	for (size_t i = 0; i < queue->processes.count; i++)
		if (!oldest || time_of(queue->processes.items[i]) < time_of(oldest))
			oldest = queue->processes.items[i];
	return oldest;
}

static uint64_t oldest_time(const struct sample_queue *queue, sample_choice *time_of)
{
	const struct process_samples *oldest = find_oldest(queue, time_of);

	return oldest ? time_of(oldest) : UINT64_MAX;
}

void sample_queue_release(struct sample_queue *queue, uint64_t until, uint64_t now,
			  enum release_urgency urgency)
{
	/* Once full, make enough room that the next sample does not fill the queue again. */
	bool must_make_room = urgency != RELEASE_UNLOGGED && sample_queue_is_full(queue);

	for (size_t i = 0; i < queue->processes.count; i++) {
		struct process_samples *samples = queue->processes.items[i];

		while (first_time(samples) < until && first_may_leave(samples, now, urgency))
			release_first(queue, samples);
		if (urgency != RELEASE_UNLOGGED && samples->list.first &&
		    process_backlog(samples->process, first_time(samples)))
			hold_all(queue, samples);
	}
	while (queue->held_bytes > MAX_HELD_BYTES && oldest_time(queue, first_held_time) < until)
		release_first(queue, find_oldest(queue, first_held_time));
	while (must_make_room && queue->bytes > MAX_BYTES / 4 * 3 &&
	       oldest_time(queue, first_unheld_time) < until)
		release_first(queue, find_oldest(queue, first_unheld_time));
	forget_idle_processes(queue);
}

uint64_t sample_queue_oldest(const struct sample_queue *queue)
{
	return oldest_time(queue, first_time);
}

bool sample_queue_awaits_backlog(const struct sample_queue *queue)
{
	for (size_t i = 0; i < queue->processes.count; i++) {
		const struct process *process = queue->processes.items[i]->process;

		if (process_backlog(process, process->poll.sampled))
			return true;
	}
	return false;
}

uint64_t sample_queue_horizon(const struct sample_queue *queue, uint64_t now)
{
	uint64_t oldest = oldest_time(queue, first_unheld_time);

	return clock_before(MIN(oldest, now), DISORDER);
}
