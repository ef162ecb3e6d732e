#include "jit/timebase.h"

#include <time.h>

#include "arch/counter.h"
#include "base/macros.h"

/* A process's start is known only roughly, and a far extrapolation of the counter is inexact. */
#define EARLY_SLACK SECOND
#define EXTRAPOLATION_ERROR 10000 /* the error is up to one part in this many */
#define LATE_SLACK (10 * MILLISECOND)
#define RECALIBRATE_AFTER (10 * MILLISECOND)

void timebase_start(struct timebase *timebase, bool is_counter, uint64_t earliest)
{
	*timebase = (struct timebase){ .is_counter = is_counter,
				       .calibration = timebase->calibration,
				       .earliest = earliest };
}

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

/* Takes a new reading. The first call takes two, a few milliseconds apart. */
static void calibration_update(struct calibration *calibration, const struct clock *clock)
{
	if (!calibration->first.ticks) {
		calibration->first = take_reading(clock);
		nanosleep(&(struct timespec){ .tv_nsec = 3 * MILLISECOND }, NULL);
	}
	calibration->latest = take_reading(clock);
}

/* Gives 0 for a time before boot, and UINT64_MAX for one too far ahead to express. */
static uint64_t calibration_convert(const struct calibration *calibration, uint64_t ticks)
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

static bool try_clock(struct timebase *timebase, const struct jit_writer *writer, bool is_counter,
		      uint64_t stamp, uint64_t now, uint64_t *time)
{
	uint64_t slack = EARLY_SLACK;

	if (is_counter) {
		if (now > timebase->calibration.latest.time + RECALIBRATE_AFTER)
			calibration_update(&timebase->calibration, writer->clock);
		*time = calibration_convert(&timebase->calibration, stamp);
		slack += clock_before(now, *time) / EXTRAPOLATION_ERROR;
	} else {
		*time = stamp - (uint64_t)writer->clock_offset;
	}
	return *time && *time >= clock_before(timebase->earliest, slack) &&
	       *time <= now + LATE_SLACK;
}

bool timebase_convert(struct timebase *timebase, const struct jit_writer *writer, uint64_t stamp,
		      uint64_t now, uint64_t *time)
{
	if (!try_clock(timebase, writer, timebase->is_counter, stamp, now, time)) {
		if (!try_clock(timebase, writer, !timebase->is_counter, stamp, now, time))
			return false;
		timebase->is_counter = !timebase->is_counter;
		timebase->last_time = 0;
	}
	/* A new calibration must not reorder records. */
	if (stamp >= timebase->last_stamp)
		*time = MAX(*time, timebase->last_time);
	timebase->last_stamp = stamp;
	timebase->last_time = *time;
	return true;
}
