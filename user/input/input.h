/* Reading a stored profile, ours or another tool's, into an empty one. */
#pragma once

#include "base/error.h"
#include "input/lines.h"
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

/* Tells the format by the content. Takes over `fd`. */
bool input_read(const struct input *input, int fd, struct error *error);

/* The reader of each format. Those of text report a malformed line, and skip it. */
bool pprof_read(const struct input *input, struct stream *stream, struct error *error);
bool folded_read(const struct input *input, struct lines *lines, struct error *error);
bool perf_samples_read(const struct input *input, struct lines *lines, struct error *error);

/* By the stream's first piece. */
bool perf_samples_recognise(const struct stream *stream);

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
