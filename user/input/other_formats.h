/* Files that people take for profiles, and that we do not read. */
#pragma once

#include "input/stream.h"

/* Both look at the stream's first piece, and return a format, a semicolon and the cure; or NULL. */

/* By a magic number. */
const char *other_format_recognise(const struct stream *stream);

/* By what a sound profile could hold too, so this is only for one that proves unsound. */
const char *other_format_guess(const struct stream *stream);
