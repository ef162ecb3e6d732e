/*
 * Bringing a dump's timestamps onto our clock.
 *
 * The header says which clock the writer used, and can be wrong. A clock is believed only while
 * it puts records within the writer's lifetime.
 */
#pragma once

#include <stdint.h>

#include "jit/writer.h"

struct clock_reading {
	uint64_t ticks;
	uint64_t time;
};

/*
 * From the ticks of the processor's counter to our clock. The kernel offers perf a conversion only
 * on some machines, so we measure our own: a line through two simultaneous readings of both clocks.
 */
struct calibration {
	struct clock_reading first;
	struct clock_reading latest;
};

struct timebase {
	bool is_counter;
	struct calibration calibration;
	uint64_t earliest;
	uint64_t last_stamp;
	uint64_t last_time;
};

/* Starts on a new stream, whose records can be no older than `earliest`. */
void timebase_start(struct timebase *timebase, bool is_counter, uint64_t earliest);

/* Fails if no known clock explains `stamp`. `now` is any moment after the record was read. */
bool timebase_convert(struct timebase *timebase, const struct jit_writer *writer, uint64_t stamp,
		      uint64_t now, uint64_t *time);
