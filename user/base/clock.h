/*
 * Time, in nanoseconds.
 *
 * Every time in jitprof is on the kernel's own monotonic clock, which stamps samples and events.
 * CLOCK_MONOTONIC differs from it inside a time namespace: jitprof's own, or a target's.
 */
#pragma once

#include "base/nanoseconds.h"

struct clock {
	int64_t offset; /* of our time namespace */
	uint64_t started;
	int64_t first_wall_offset; /* clock_wall_offset() when it started */
};

void clock_init(struct clock *clock);
uint64_t clock_now(const struct clock *clock);

/* One of the system's clocks, as it is. */
uint64_t clock_read(clockid_t id);

/* Since 1970. */
uint64_t clock_wall(void);

/* How far the wall clock is ahead of ours. It changes when the wall clock is stepped. */
int64_t clock_wall_offset(const struct clock *clock);

/* Converts a past reading of another system clock. Gives 0 for a time before boot. */
uint64_t clock_convert(const struct clock *clock, clockid_t source, uint64_t reading);

/* How far CLOCK_MONOTONIC runs ahead for the process whose /proc directory is open as `proc`. */
int64_t clock_namespace_offset(int proc);
