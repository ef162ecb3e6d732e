/* What Node and Deno have in common. */
#pragma once

#include "runtime/runtime.h"

/* Without this, all interpreted functions have one name. It cannot go with --jitless. */
#define V8_NAME_INTERPRETED "--interpreted-frames-native-stack"

bool v8_tidy(const char *raw, struct name *name);
bool v8_calls_from_frame(const char *raw);
