/* Reading a stored profile, ours or another tool's, in whichever format it has. */
#pragma once

#include "base/error.h"
#include "input/input.h"

/* Tells the format by the content. Takes over `fd`. */
bool input_read(const struct input *input, int fd, struct error *error);
