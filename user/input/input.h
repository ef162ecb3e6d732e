/* Reading a stored profile, ours or another tool's, into an empty one. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/macros.h"
#include "profile/profile.h"

/* After decompression. Folded stacks that are not compressed have no limit. */
#define INPUT_MAX (256 * MIB)
#define INPUT_DEPTH_MAX (64 * KIB)
#define INPUT_SAMPLES_MAX (1ULL << 53) /* JavaScript counts no further */

struct input {
	struct profile *profile;
	const char *path; /* for messages */
	bool must_be_pprof;
	bool keeps_lines; /* even if another tool wrote them */
};

/* Tells the format by the content. Takes over `fd`. */
bool input_read(const struct input *input, int fd, struct error *error);
bool input_read_bytes(const struct input *input, struct cursor bytes, struct error *error);

/* For the formats' readers. */

/* Fails if that would make too many samples. */
bool input_add_stack(const struct input *input, const uint32_t *frames, size_t depth,
		     uint64_t samples);

/* Knows by their names the frames that stand for a cut, or for code with no name. */
void input_classify(struct frame_source *frame);

/* Returns why the line is malformed, or NULL. May change `line`. */
const char *folded_read_line(const struct input *input, char *line);

bool pprof_read(const struct input *input, struct cursor bytes, struct error *error);
