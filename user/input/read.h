/* Reading a stored profile, ours or another tool's, in whichever format it has. */
#pragma once

#include "input/input.h"
#include "input/lines.h"

/* Tells the format by the content. Takes over `fd`. */
bool input_read(const struct input *input, int fd, struct error *error);

/* The reader of each format. Those of text report a malformed line, and skip it. */
bool pprof_read(const struct input *input, struct stream *stream, struct error *error);
bool folded_read(const struct input *input, struct lines *lines, struct error *error);
bool perf_samples_read(const struct input *input, struct lines *lines, struct error *error);

/* By the stream's first piece. */
bool perf_samples_recognise(const struct stream *stream);
