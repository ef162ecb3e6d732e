/*
 * The buffer in which one CPU's clock event leaves its records, and what those mean.
 *
 * The kernel reports a loss only with the next record that fits, which may come much later. So a
 * buffer that is found nearly full is itself taken as the report.
 */
#pragma once

#include "base/array.h"
#include "sampler/event.h"

/* A pause in one CPU's ticks. */
struct perf_throttle {
	uint64_t start;
	uint64_t span;
	pid_t pid; /* what was running */
};

/* Code that the kernel has loaded or unloaded. */
struct kernel_change {
	uint64_t address;
	uint64_t size;
	uint64_t time;
};

/* A zeroed one is empty. */
struct perf_batch {
	ARRAY(struct event) events; /* these own their paths */
	ARRAY(struct perf_throttle) throttles;
	ARRAY(struct kernel_change) kernel_changes;
	size_t bytes; /* roughly, in memory */
};

struct perf_buffer {
	struct perf_event_mmap_page *page; /* NULL if it is not mapped */
	uint64_t complete_until;	   /* the next loss is no earlier than this */
	struct perf_throttle throttle;	   /* under way, unless its start is 0 */
};

void perf_batch_deinit(struct perf_batch *batch);

/* Takes over the event's path. */
void perf_batch_add(struct perf_batch *batch, const struct event *event);

/* `size` is a power of two. The event's records must end with a tid and a time. Sets errno. */
bool perf_buffer_map(struct perf_buffer *buffer, int fd, size_t size);
void perf_buffer_unmap(struct perf_buffer *buffer);

/* Moves every record to the batch. A loss is dated `now`. */
void perf_buffer_read(struct perf_buffer *buffer, uint64_t now, struct perf_batch *batch);
