#include "jit/calibration.h"

#include "arch/counter.h"

/* Reads both clocks several times and keeps the closest pair, since any try may be interrupted. */
static struct clock_reading take_reading(const struct clock *clock)
{
	struct clock_reading best = { 0 };
	uint64_t narrowest = UINT64_MAX;

	for (int i = 0; i < 8; i++) {
		uint64_t before = arch_read_counter(), time = clock_now(clock);
		uint64_t width = arch_read_counter() - before;

		if (width < narrowest) {
			narrowest = width;
			best = (struct clock_reading){ .ticks = before + width / 2, .time = time };
		}
	}
	return best;
}

void calibration_update(struct calibration *calibration, const struct clock *clock)
{
	if (!calibration->first.ticks) {
		calibration->first = take_reading(clock);
		nanosleep(&(struct timespec){ .tv_nsec = 3 * MILLISECOND }, NULL);
	}
	calibration->latest = take_reading(clock);
}

uint64_t calibration_convert(const struct calibration *calibration, uint64_t ticks)
{
	__int128 run = calibration->latest.ticks - calibration->first.ticks;
	__int128 rise = calibration->latest.time - calibration->first.time;

	if (!run)
		return 0;

	__int128 time = calibration->latest.time +
			((__int128)ticks - calibration->latest.ticks) * rise / run;

	if (time < 0)
		return 0;
	return time > UINT64_MAX ? UINT64_MAX : (uint64_t)time;
}
