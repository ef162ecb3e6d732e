/*
 * Time, in nanoseconds.
 *
 * Every time in jitprof is on the kernel's own monotonic clock, which stamps samples and events.
 * CLOCK_MONOTONIC differs from it inside a time namespace: jitprof's own, or a target's.
 */
#pragma once

#include <stdint.h>
#include <time.h>

#define MILLISECOND 1000000ULL
#define SECOND (1000 * MILLISECOND)

struct clock {
	int64_t offset; /* of our time namespace */
};

void clock_init(struct clock *clock);
uint64_t clock_now(const struct clock *clock);

/* Since 1970. */
uint64_t clock_wall(void);

/* Converts a past reading of another system clock. Gives 0 for a time before boot. */
uint64_t clock_convert(const struct clock *clock, clockid_t source, uint64_t reading);

/* How far CLOCK_MONOTONIC runs ahead for the process whose /proc directory is open as `proc`. */
int64_t clock_namespace_offset(int proc);

static inline uint64_t clock_from_timespec(struct timespec time)
{
	return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

/* `time - span`, stopping at zero. */
static inline uint64_t clock_before(uint64_t time, uint64_t span)
{
	return time > span ? time - span : 0;
}
