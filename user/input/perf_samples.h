/*
 * Reads the text of `perf script` as stacks, each under the name of its thread.
 *
 * Only one event's samples are taken. If their periods differ, as those of cycles do, each weighs
 * as much as its period, as in `perf report`.
 */
#pragma once

#include "input/input.h"
#include "input/stream.h"

/* By the stream's first piece. */
bool perf_samples_recognise(const struct stream *stream);

/* A malformed line is reported and skipped. */
bool perf_samples_read(const struct input *input, struct stream *stream, struct error *error);
