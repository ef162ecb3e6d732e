/* The frame at the root of each stack: the process, with the labels that say what it is. */
#pragma once

#include "profile/profile.h"
#include "sampler/sample.h"
#include "symbolize/process.h"

struct labeller {
	struct profile *profile;
	const struct label_text *given; /* by the user; these win over ours */
	size_t given_count;
	uint64_t serial; /* not 0. Change it when the profile is emptied */
};

uint32_t labeller_frame(const struct labeller *labeller, struct process *process,
			const struct sample *sample);
