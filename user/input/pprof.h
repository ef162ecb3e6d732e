/* Reads pprof's profile.proto: its tables, then its samples, which are never all in memory. */
#pragma once

#include "input/input.h"
#include "input/stream.h"

bool pprof_read(const struct input *input, struct stream *stream, struct error *error);
