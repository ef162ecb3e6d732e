/*
 * The latest events of every process, kept as they came.
 *
 * Most of a machine's processes are never sampled, so following each would be wasted. One that is
 * sampled can be rebuilt from here, even if it has gone by then.
 */
#pragma once

#include "sampler/event.h"

/* A zeroed one is empty. */
struct ledger {
	struct event *ring;
	size_t added;
	size_t count;
};

/* It can be used again afterwards. */
void ledger_deinit(struct ledger *ledger);

/* Keeps a copy, in place of the oldest if need be. */
void ledger_add(struct ledger *ledger, const struct event *event);

/* The last fork or exec of `pid` by `time`, or NULL. */
const struct event *ledger_birth(const struct ledger *ledger, pid_t pid, uint64_t time);

/* The next event of `pid`, or NULL. With `previous` NULL, starts after `time`. */
const struct event *ledger_next(const struct ledger *ledger, pid_t pid, uint64_t time,
				const struct event *previous);

static inline bool event_is_birth(const struct event *event)
{
	return event->kind == EVENT_FORK || event->kind == EVENT_EXEC;
}
