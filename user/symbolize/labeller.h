/* The labels that say what a sample's process is, and the frame that bears its name. */
#pragma once

#include "profile/profile.h"
#include "sampler/sample.h"
#include "target/process.h"

/* Zero it, then set the first five members. */
struct labeller {
	struct profile *profile;
	const struct label_text *given; /* by the user; these win over ours */
	size_t given_count;
	const char *service_key; /* the label that service_name is to repeat; or NULL */
	bool with_states;
	uint64_t generation; /* add one when the profile's names are replaced */
	struct idmap by_serial;
};

/* Both are in the profile. */
struct process_labels {
	uint32_t frame;
	uint32_t set;
};

/* Every process must have been forgotten. */
void labeller_deinit(struct labeller *labeller);

/* Reads what only a running process can tell, for samples that may be labelled after its exit. */
void labeller_meet(struct labeller *labeller, const struct process *process);

struct process_labels labeller_find(struct labeller *labeller, const struct process *process,
				    const struct sample *sample);
void labeller_forget(struct labeller *labeller, const struct process *process);
