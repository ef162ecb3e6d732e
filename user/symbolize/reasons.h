/* Why a thread waits, as its system call and the functions that it waits in tell. */
#pragma once

#include "symbolize/resolved_sample.h"

/* A zeroed one is empty. */
struct reasons {
	ARRAY(uint8_t) signs; /* by frame */
};

struct wait_cause {
	enum wait_reason reason;
	uint64_t futex; /* that it is asleep on; or 0 */
	bool is_mutex;	/* that futex starts a pthread mutex */
	bool is_event_loop;
};

/* Also for when the profile's names have been replaced. It can be used again afterwards. */
void reasons_deinit(struct reasons *reasons);

struct wait_cause reasons_find(struct reasons *reasons, const struct profile *profile,
			       const struct process *process, const struct sample *sample,
			       const struct resolved_sample *resolved);

/* For a sample that has not been unwound. Returns a futex that may start a mutex, or 0. */
uint64_t reasons_guess_mutex(const struct sample *sample);

/* Whether a thread of a runtime that has tasks is waiting in an event loop now. */
bool reasons_find_event_loop(const struct process *process);
