#include "jit/tsc.h"

#include <x86intrin.h>

/* The tightest of several tries, since any one may be interrupted. */
static struct tsc_reading take_reading(const struct clock *clock)
{
	struct tsc_reading best = { 0 };
	uint64_t narrowest = UINT64_MAX;

	for (int i = 0; i < 8; i++) {
		uint64_t before = __rdtsc(), time = clock_now(clock), width = __rdtsc() - before;

		if (width < narrowest) {
			narrowest = width;
			best = (struct tsc_reading){ before + width / 2, time };
		}
	}
	return best;
}

void tsc_calibrate(struct tsc *tsc, const struct clock *clock)
{
	if (!tsc->first.ticks) {
		tsc->first = take_reading(clock);
		nanosleep(&(struct timespec){ .tv_nsec = 3 * MILLISECOND }, NULL);
	}
	tsc->latest = take_reading(clock);
}

uint64_t tsc_convert(const struct tsc *tsc, uint64_t ticks)
{
	__int128 run = tsc->latest.ticks - tsc->first.ticks;
	__int128 rise = tsc->latest.time - tsc->first.time;

	if (!run)
		return 0;

	__int128 time = tsc->latest.time + ((__int128)ticks - tsc->latest.ticks) * rise / run;

	if (time < 0)
		return 0;
	return time > UINT64_MAX ? UINT64_MAX : (uint64_t)time;
}
