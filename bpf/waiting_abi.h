/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What the task iterator and the sampler of waiting threads tell each other.
 *
 * The iterator writes the status of each thread in the scope. Before that, for a thread that waits
 * somewhere new, it fills in the board's description and returns from read(), so that user space
 * can copy the thread's memory. The next read() looks at that thread again. The copy is sound if
 * the status then has the description's count of switches, and is not on a CPU.
 */
#pragma once

#include "abi.h"

#define WAITING_MARKS 32768
/* How often in a row a thread that keeps moving on is described. */
#define WAITING_ATTEMPTS 4

struct thread_status {
	__u32 pid;
	__u32 tid;
	__u32 kind;	/* enum sample_kind */
	__u32 settings; /* the version of its process's */
	__u64 start_time;
	__u64 switches;	 /* how often it has left a CPU */
	__u64 run_delay; /* how long it has waited for one, in all; -1 if the kernel keeps no count
			  */
};

struct thread_description {
	struct thread_status status;
	struct thread_stacks stacks;
	struct capture_settings capture;
	__s64 system_call; /* negative if it is in none */
	__u32 has_stack;
	__u32 kernel_bytes;
	__u64 kernel_frames[SAMPLE_KERNEL_FRAMES];
	__u64 header[sizeof(struct sample) / 8]; /* a struct sample with no sections */
};

/* Both sides write it, in turns. */
struct waiting_board {
	__u64 cgroup;	    /* the id of the scope's */
	__u32 descriptions; /* counts them */
	__u32 attempts;	    /* of the described thread; 0 at the start of a tick */
	struct thread_description described;
	/* By tid, the mark of the wait that user space knows. A collision costs a description. */
	__u32 marks[WAITING_MARKS];
};

/* It is never 0. */
static inline __u32 waiting_mark(const struct thread_status *status)
{
	__u64 key = status->start_time +
		    (status->switches << 12 | status->kind << 8 | status->settings);

	return key * 0x9e3779b97f4a7c15 >> 32 | 1;
}
