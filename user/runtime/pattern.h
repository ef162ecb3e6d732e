/*
 * The code of regular expressions, in whichever runtime.
 *
 * A pattern may have been built from a secret. Its characters are in its machine code, and most
 * runtimes put it in that code's name too.
 */
#pragma once

#include "runtime/name.h"

bool pattern_is_code(const char *raw);

/* What to call such code in place of `raw`; NULL unless `raw` may have the pattern in it. */
const char *pattern_kind(const char *raw);

/* The pattern in a name, as a literal has it between its slashes; otherwise empty. */
struct slice pattern_in_name(const char *raw);

/* What to call the code if its pattern may be shown. The result points into `raw`. */
const char *pattern_full_name(const char *raw);
