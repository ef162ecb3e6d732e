/*
 * The CPU-clock event on every CPU.
 *
 * Its ticks run the BPF program, and its buffers carry the kernel's records of mmap, fork, exec
 * and exit. Being per CPU and not per thread, it cannot miss a thread that starts later.
 */
#pragma once

#include "base/array.h"
#include "sampler/event.h"

struct perf_cpu {
	int fd;
	struct perf_event_mmap_page *buffer;
};

struct perf {
	ARRAY(struct perf_cpu) cpus;
	ARRAY(struct event) pending; /* these own their paths */
	int epoll;		     /* readable when there are records */
	uint64_t throttles;
};

/* `is_prompt`: every record makes `epoll` readable, and not only a buffer that is filling up. */
bool perf_init(struct perf *perf, unsigned cpu_count, unsigned frequency, bool is_prompt,
	       int program, struct error *error);
void perf_deinit(struct perf *perf);

/* Hands over, in order of time, the events up to `until`, which must be in the past. */
void perf_read_events(struct perf *perf, uint64_t until, event_handler *handler, void *context);
