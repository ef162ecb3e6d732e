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
	bool is_streaming; /* no output is written at the end, so none is worth waiting for */
	unsigned requests; /* to end, by signal, whether meant for us or for the command */
};

/* Blocks the signals for good, so that none cuts short an output that is being read. */
void stop_init(struct stop *stop, pid_t command);
void stop_deinit(struct stop *stop);

bool stop_watch(struct stop *stop, pid_t pid, struct error *error);
bool stop_is_due(struct stop *stop);
/* As of the last stop_is_due(). */
bool stop_has_lost_targets(const struct stop *stop);
