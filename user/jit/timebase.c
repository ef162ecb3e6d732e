#include "jit/timebase.h"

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
