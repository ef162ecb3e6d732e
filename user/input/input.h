/* A stored profile that is being read into an empty one: what the readers of all formats share. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

#define INPUT_DEPTH_MAX (64 * KIB)

struct input {
	struct profile *profile;
	const char *path; /* for messages */
	bool must_be_pprof;
	bool keeps_lines;	/* even if another tool wrote them */
	const char *value;	/* the type of value, or the event, to take; or NULL */
	uint64_t *stored_bytes; /* grows by the file's size; or NULL */
};

/* Fails if the stack would make too many samples. */
bool input_add_stack(const struct input *input, struct stack stack);

/* The memory to hold against the file. Names count thrice, since outputs make copies of them. */
uint64_t input_footprint(const struct input *input);

/* For messages: "a, b, c", which ends in "..." if there are too many. */
struct input_choices {
	char text[512];
};

void input_add_choice(struct input_choices *choices, const char *name);

/* Fails, because the input has these and not the value that was asked for. */
bool input_lacks_value(const struct input *input, const char *choices, struct error *error);

/* Knows by their names the frames that stand for a cut, for a wait, or for code with no name. */
void input_classify(struct frame_source *frame);
