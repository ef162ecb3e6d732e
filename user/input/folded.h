/* Reads folded stacks: "root;...;leaf COUNT", where the count may have a fraction or an exponent.
 */
#pragma once

#include "input/input.h"
#include "input/stream.h"

/* A malformed line is reported and skipped. A difference, with two counts a line, is refused. */
bool folded_read(const struct input *input, struct stream *stream, struct error *error);
