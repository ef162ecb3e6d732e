/*
 * The latest events of every process, kept as they came.
 *
 * Most of a machine's processes are never sampled, so following each would be wasted. One that is
 * sampled can be rebuilt from here, even if it has gone by then.
 */
#pragma once

#include "sampler/event.h"

/* A zeroed one is empty. */
struct event_log {
	struct event *ring;
	size_t added;
	size_t count;
};

/* The log can be used again afterwards. */
void event_log_deinit(struct event_log *event_log);

/* Keeps a copy, in place of the oldest if need be. */
void event_log_add(struct event_log *event_log, const struct event *event);

/* The last fork or exec of `pid` by `time`, or NULL. */
const struct event *event_log_birth(const struct event_log *event_log, pid_t pid, uint64_t time);

/* The next event of `pid`, or NULL. With `previous` NULL, starts after `time`. */
const struct event *event_log_next(const struct event_log *event_log, pid_t pid, uint64_t time,
				   const struct event *previous);

static inline bool event_is_birth(const struct event *event)
{
	return event->kind == EVENT_FORK || event->kind == EVENT_EXEC;
}
