/*
 * The samples whose running function has no name, and what is to blame for them.
 *
 * The running function is the innermost in user space. A profile can have nearly all its frames
 * named, and still none of these. Failing that, a file that has many of the unnamed callers is
 * worth a word too. Native code comes last in a process whose language's functions have names, and
 * its runtime's own files not at all.
 */
#pragma once

#include "profile/profile.h"

enum cause_kind {
	CAUSE_PLAIN,
	CAUSE_LANGUAGE, /* none of its functions is named, which a message may have explained */
	CAUSE_BENEATH,	/* native code in a process whose language's functions are named */
	CAUSE_NONE,
};

struct cause_counts {
	enum cause_kind kind;
	uint64_t samples;
	uint64_t frames; /* unnamed ones, in files */
};

/* A zeroed one is empty. */
struct unnamed_leaves {
	uint64_t samples;
	uint64_t frames;
	struct intern causes; /* each is its kind in a byte, where the code was, and the cure */
	ARRAY(struct cause_counts) counts;
};

void unnamed_leaves_deinit(struct unnamed_leaves *leaves);
void unnamed_leaves_add(struct unnamed_leaves *leaves, const struct profile *profile);

/*
 * A line for the user, or NULL if there are too few to matter. The caller frees it. `is_explained`
 * says that they have had the cure for a language whose functions are not named.
 */
char *unnamed_leaves_describe(const struct unnamed_leaves *leaves, bool is_explained);
char *unnamed_leaves_describe_profile(const struct profile *profile, bool is_explained);
