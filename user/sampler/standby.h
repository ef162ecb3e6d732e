/*
 * A thread that empties the kernel's buffers while their reader is late, and the samples it keeps.
 *
 * The reader arms a timer when it begins to work and disarms it before it sleeps. So while the
 * reader is on time, or idle, the thread never wakes and nothing is copied.
 */
#pragma once

#include "base/worker.h"
#include "sampler/sample_list.h"

/* A zeroed one can be stopped. */
struct standby {
	struct worker worker;
	int timer;
	/* Called with the lock. Returns whether it took any events. */
	bool (*rescue)(struct standby *standby);
	size_t bytes;
	struct sample_list kept;
	bool has_events; /* taken since the last hand-over */
};

/* It starts armed, and must not move afterwards. */
bool standby_start(struct standby *standby, bool (*rescue)(struct standby *standby),
		   struct error *error);
void standby_stop(struct standby *standby);

void standby_arm(struct standby *standby);
/* Returns whether the thread has taken something that the reader has yet to see. */
bool standby_disarm(struct standby *standby);

/* The rest need the lock. */

/* How many more bytes of samples may be kept. */
size_t standby_room(const struct standby *standby);

/* A sample_handler that keeps a copy. */
void standby_keep(const struct sample *sample, void *standby);

/* Hands over the kept samples in the order in which they came, and frees them. */
void standby_hand_over(struct standby *standby, sample_handler *handler, void *context);
