/* Naming the code of a regular expression, which does not itself say whose it is. */
#pragma once

#include "runtimes/v8/code.h"

/*
 * Gives the code its `pattern`, or takes that away if it cannot be
 * confirmed. `argument` is what the code was called with to say which expression it is.
 */
void v8_regexp_name(struct v8_scripts *scripts, struct v8_code *code, uint64_t argument);
