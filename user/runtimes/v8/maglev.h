/*
 * The positions of the calls in Maglev's code, in a V8 that keeps no table of positions for it.
 *
 * The safepoint table gives each call that can be deoptimised a number, and the relocations say
 * where in the script each number is. Nothing says where the code between the calls is from.
 */
#pragma once

#include "runtimes/v8/code_object.h"
#include "runtimes/v8/positions.h"

/* Gives an empty table if those two cannot be read. */
struct v8_positions v8_maglev_read_calls(struct v8_heap *heap, const struct v8_code_object *code);
