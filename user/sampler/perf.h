/*
 * The CPU-clock event on every CPU that is online.
 *
 * Its ticks run the BPF program, and its buffers carry the kernel's records of mmap, fork, exec
 * and exit. Being per CPU and not per thread, it cannot miss a thread that starts later. It dies
 * when its CPU goes offline, and is opened again when that comes back.
 */
#pragma once

#include "base/clock.h"
#include "sampler/perf_buffer.h"

struct cpu_counts {
	unsigned possible;
	unsigned online;
};

struct perf_options {
	struct cpu_counts cpus;
	uint64_t period;
	/* Every record makes `epoll` readable, and not only a buffer that is filling up. */
	bool is_prompt;
	int program;
};

struct perf {
	struct perf_options options;
	struct clock clock;
	ARRAY(struct perf_cpu) cpus; /* each possible one */
	struct perf_batch pending;
	int epoll;	   /* readable when there are records */
	uint64_t followed; /* when every CPU was last known to have its event */
	uint64_t retry;	   /* when to try again for a CPU that has none; or 0 */
	bool warned_cpu;
};

bool perf_init(struct perf *perf, const struct perf_options *options, struct error *error);
void perf_deinit(struct perf *perf);

/*
 * Opens the event on CPUs that have come online, and reports what was missed there as lost.
 * `has_changed`: a CPU may have come or gone since the last call.
 */
void perf_follow_cpus(struct perf *perf, bool has_changed, uint64_t now);

/* Moves the kernel's records to our own memory, within a bound. Returns whether it moved any. */
bool perf_empty_buffers(struct perf *perf);

/* Takes, in order of time, the events up to `until`, which must be in the past. */
void perf_take_batch(struct perf *perf, uint64_t until, struct perf_batch *batch);
