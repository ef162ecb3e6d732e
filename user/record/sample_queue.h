/*
 * Where samples wait for the records that name them, in one list for each process.
 *
 * A sample leaves once its own process's logs have been read past its time. Where that cannot be
 * known, it leaves after a bounded wait, or sooner if the queue has taken too much memory. A sample
 * that a VM reader names with no log does not wait at all.
 *
 * Behind a backlog, which is log that is in the file but not read yet, a sample is held for as long
 * as the reading takes. Held samples have a limit of their own, so that they crowd out no others.
 */
#pragma once

#include "sampler/sample_list.h"
#include "target/tracker.h"

/* The sample is valid only during the call. */
typedef void queued_sample_handler(const struct sample *sample, struct process *process,
				   void *context);

/* Zero it, then set the first three members. */
struct sample_queue {
	queued_sample_handler *on_arrival;
	queued_sample_handler *on_release;
	void *context;

	size_t bytes;
	size_t held_bytes;
	struct sample_list unassigned;
	ARRAY(struct process_samples *) processes; /* those that have samples */
	struct idmap by_serial;			   /* the same */
	uint64_t received;
	uint64_t outran_backlog; /* samples that had to leave before their logs were read */
};

void sample_queue_deinit(struct sample_queue *queue);

/* Keeps a copy. */
void sample_queue_add(struct sample_queue *queue, const struct sample *sample);

/* Gives new samples their processes. The tracker must have had the events up to their time. */
void sample_queue_assign(struct sample_queue *queue, struct tracker *tracker, uint64_t now);

bool sample_queue_is_full(const struct sample_queue *queue);

enum release_urgency {
	RELEASE_UNLOGGED,  /* the logs have not just been polled, so only samples that need none */
	RELEASE_PATIENTLY, /* the only one that waits out a backlog */
	RELEASE_HURRIEDLY, /* only evidence of missing records holds a sample back */
	RELEASE_ALL,
};

/* Hands over the samples from before `until` that need wait no longer at `now`. */
void sample_queue_release(struct sample_queue *queue, uint64_t until, uint64_t now,
			  enum release_urgency urgency);

/* The time of the oldest sample; UINT64_MAX if there is none. */
uint64_t sample_queue_oldest(const struct sample_queue *queue);

/* Whether any sample needs log that is in its file, but has not been read. */
bool sample_queue_awaits_backlog(const struct sample_queue *queue);

/* No sample, queued or still to come, is older than this, but for those that are held. */
uint64_t sample_queue_horizon(const struct sample_queue *queue, uint64_t now);
