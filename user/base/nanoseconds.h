/* Times and spans as counts of nanoseconds, on whichever clock. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MILLISECOND 1000000ULL
#define SECOND (1000 * MILLISECOND)

static inline uint64_t clock_from_timespec(struct timespec time)
{
	return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static inline struct timespec clock_to_timespec(uint64_t time)
{
	return (struct timespec){ .tv_sec = (time_t)(time / SECOND),
				  .tv_nsec = (long)(time % SECOND) };
}

/* `time - span`, stopping at zero. */
static inline uint64_t clock_before(uint64_t time, uint64_t span)
{
	return time > span ? time - span : 0;
}
