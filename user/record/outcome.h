/* What the user is told of a finished recording, besides its summary. */
#pragma once

#include "record/pipeline.h"

/* Gives the profile its count of dropped samples, and says why they were. */
void outcome_count_losses(struct profile *profile, const struct pipeline *pipeline,
			  uint64_t orphans);

/* Says what to do about a profile that shows little. */
void outcome_advise(const struct profile *profile, const struct pipeline *pipeline,
		    const struct sampler_options *sampling, bool has_unsampled_children);
