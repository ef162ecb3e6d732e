/* The names of events in the text of `perf script`. */
#pragma once

#include "input/perf_script.h"

#define PERF_EVENT_NAME_SIZE 128

/* Without modifiers, or the kind of core that counted it: "cpu_atom/cycles/P" is "cycles". */
struct perf_event_name {
	char text[PERF_EVENT_NAME_SIZE];
};

struct perf_event_name perf_event_name(struct perf_text event);

/* Its periods are nanoseconds. */
bool perf_event_is_clock(const struct perf_event_name *name);

/* It says where CPUs spend their time. */
bool perf_event_is_cpu_time(const struct perf_event_name *name);
