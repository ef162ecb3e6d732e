/* What Node and Deno have in common. */
#pragma once

#include "runtime/runtime.h"

/* Without this, all interpreted functions have one name. It cannot go with --jitless. */
#define V8_NAME_INTERPRETED "--interpreted-frames-native-stack"

#define V8_ANONYMOUS "(anonymous)"

bool v8_parse_pattern(const char *raw, struct name *name);
bool v8_parse_name(const char *raw, struct name *name);
bool v8_is_interpreter(const char *name);
bool v8_calls_from_frame(const char *raw);
