/* A stored profile that is being read into an empty one: what the readers of all formats share. */
#pragma once

#include "profile/profile.h"

#define INPUT_DEPTH_MAX (64 * KIB)
#define INPUT_SAMPLES_MAX (1ULL << 53) /* JavaScript counts no further */

struct input {
	struct profile *profile;
	const char *path; /* for messages */
	bool must_be_pprof;
	bool keeps_lines; /* even if another tool wrote them */
};

/* Fails if the stack would make too many samples. */
bool input_add_stack(const struct input *input, struct stack stack);

/* Knows by their names the frames that stand for a cut, for a wait, or for code with no name. */
void input_classify(struct frame_source *frame);
