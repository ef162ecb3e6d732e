/*
 * Converting the processor's timestamp counter to our clock.
 *
 * The kernel offers perf a conversion only on some machines, so we measure our own: a line
 * through the first and the latest simultaneous readings of both clocks.
 */
#pragma once

#include "base/clock.h"

struct tsc_reading {
	uint64_t ticks;
	uint64_t time;
};

/* A zeroed one is uncalibrated. */
struct tsc {
	struct tsc_reading first;
	struct tsc_reading latest;
};

/* Takes a new reading. The first call takes two, a few milliseconds apart. */
void tsc_calibrate(struct tsc *tsc, const struct clock *clock);

/* Gives 0 for a time before boot, and UINT64_MAX for one too far ahead to express. */
uint64_t tsc_convert(const struct tsc *tsc, uint64_t ticks);
