/*
 * The samples whose running function has no name, and what is to blame for them.
 *
 * The running function is the innermost in user space. A profile can have nearly all its frames
 * named, and still none of these. Failing that, a file that has many of the unnamed callers is
 * worth a word too.
 */
#pragma once

#include "profile/profile.h"

typedef ARRAY(uint64_t) cause_counts;

/* A zeroed one is empty. */
struct unnamed_leaves {
	uint64_t samples;
	uint64_t unnamed;
	struct intern causes; /* each says where the code was, and the cure */
	cause_counts by_cause;
	uint64_t frames;
	cause_counts frames_by_cause; /* unnamed ones, in files */
};

void unnamed_leaves_deinit(struct unnamed_leaves *leaves);
void unnamed_leaves_add(struct unnamed_leaves *leaves, const struct profile *profile);

/* A line for the user, or NULL if there are too few to matter. The caller frees it. */
char *unnamed_leaves_describe(const struct unnamed_leaves *leaves);
char *unnamed_leaves_describe_profile(const struct profile *profile);
