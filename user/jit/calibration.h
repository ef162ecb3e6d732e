/*
 * Converting the ticks of the processor's counter to our clock.
 *
 * The kernel offers perf a conversion only on some machines, so we measure our own: a line
 * through the first and the latest simultaneous readings of both clocks.
 */
#pragma once

#include "base/clock.h"

struct clock_reading {
	uint64_t ticks;
	uint64_t time;
};

/* A zeroed calibration has no readings yet. */
struct calibration {
	struct clock_reading first;
	struct clock_reading latest;
};

/* Takes a new reading. The first call takes two, a few milliseconds apart. */
void calibration_update(struct calibration *calibration, const struct clock *clock);

/* Gives 0 for a time before boot, and UINT64_MAX for one too far ahead to express. */
uint64_t calibration_convert(const struct calibration *calibration, uint64_t ticks);
