/* Threads of the agent's own, which the JVM does not know of. */
#pragma once

#include <stdbool.h>

#define THREAD_NAME "jitprof agent"

/* The thread is detached, and takes no signal. */
bool thread_start(void *(*body)(void *context), void *context);
