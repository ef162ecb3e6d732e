/* Reads folded stacks: "root;...;leaf COUNT". */
#pragma once

#include "input/input.h"
#include "input/stream.h"

/* A malformed line is reported and skipped. */
bool folded_read(const struct input *input, struct stream *stream, struct error *error);
