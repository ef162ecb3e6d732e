/* What ends a recording early: a signal, or the exit of every target, if there are any. */
#pragma once

#include <signal.h>

#include "base/array.h"
#include "base/error.h"

struct stop {
	int epoll; /* readable when stop_is_due() may have changed */
	int signals;
	pid_t command; /* launched: signals are its business, not ours */
	ARRAY(int) pidfds;
	size_t running;
	bool signalled;
};

/* Blocks the signals for good, so that none can cut the output short. */
void stop_init(struct stop *stop, pid_t command);
void stop_deinit(struct stop *stop);

bool stop_watch(struct stop *stop, pid_t pid, struct error *error);
bool stop_is_due(struct stop *stop);
