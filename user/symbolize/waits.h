/* Labelling each waiting sample with its reason and its holder, and dropping those not asked for.
 */
#pragma once

#include "symbolize/holders.h"
#include "symbolize/reasons.h"
#include "symbolize/wait_table.h"

struct waits {
	struct profile *profile;
	struct holders holders;
	enum sampler_mode mode;
	struct tracker_observer observer;

	struct reasons reasons;
	struct wait_table notes;
	/* Of the samples that were kept. */
	uint64_t idle;
	uint64_t in_event_loops;
};

/* It must not move afterwards. Its observer must be added to the tracker. */
void waits_init(struct waits *waits, struct profile *profile, struct vm_table *vms,
		enum sampler_mode mode);
/* The tracker must have been deinitialised. */
void waits_deinit(struct waits *waits);

/* The sample will wait for a log. If it is for a mutex, that cannot wait to be watched. */
void waits_observe(struct waits *waits, struct process *process, const struct sample *sample);

/* Takes every sample, just after it has been resolved. Returns whether it is to be counted. */
bool waits_label(struct waits *waits, struct process *process, const struct sample *sample,
		 struct resolved_sample *resolved);
