/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What the BPF program and user space tell each other.
 *
 * A sample is a header and then tagged sections, in any order and at most one with each tag. A
 * reader takes those that it knows, so a new section changes no other.
 */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

#include "machine.h"

#define SAMPLE_KERNEL_FRAMES 127
#define SAMPLE_PAGE 4096
/* Bytes copied from a stack whose end is unknown, and from the base of one that is too deep. */
#define SAMPLE_BLIND_BYTES (32 * 1024)
#define SAMPLE_BASE_BYTES (8 * 1024)
#define SAMPLE_LINKS_MAX 16384
#define SAMPLE_SWAPPED_PAGES 16
/* A VM's section has room for an entry for each frame of the deepest stack, and some to spare. */
#define SAMPLE_VM_FRAME_BYTES 32
#define SAMPLE_VM_SPARE_FRAMES 128

enum sample_flag {
	SAMPLE_HAS_USER = 1 << 0, /* the registers are valid */
	SAMPLE_IS_32_BIT = 1 << 1,
	SAMPLE_HAS_HOLES = 1 << 2,   /* pages that were not in memory read as zeros */
	SAMPLE_IS_EXITING = 1 << 3,  /* its pid may be another process's by now */
	SAMPLE_IS_REPEAT = 1 << 4,   /* of its thread's last waiting sample; it has no stack */
	SAMPLE_IS_PRESSING = 1 << 5, /* it wants the reader soon, so the next ones may too */
};

enum sample_kind {
	SAMPLE_ON_CPU,
	SAMPLE_RUNNABLE, /* waiting for a CPU */
	SAMPLE_SLEEPING,
	SAMPLE_UNINTERRUPTIBLE,
	SAMPLE_AWAITING, /* a task that has no thread. Only user space makes these */
	SAMPLE_KINDS,
};

/* A runtime makes the tags of its own sections from letters. */
#define RUNTIME_TAG(a, b, c) ((a) << 16 | (b) << 8 | (c))

enum section_tag {
	/* Runs of stack bytes, each from its section's `address` up. */
	SECTION_STACK,	      /* from the thread's stack pointer */
	SECTION_SIGNAL_STACK, /* from a signal handler's */
	SECTION_GOROUTINE,    /* the top word of the goroutine that its thread has suspended */
	SECTION_STACK_BASE,   /* the end of a stack whose middle did not fit */

	SECTION_FRAME_LINKS,   /* struct sample_link, innermost first, from `address` on */
	SECTION_KERNEL_FRAMES, /* addresses, innermost first */
	SECTION_SWAPPED_PAGES, /* the addresses of some that the capture needed */
	SECTION_SYSTEM_CALL,   /* empty. Its address is the number of the one that a thread waits in
				*/
	SECTION_LOCKS,	       /* struct sample_lock. Its address is the thread's control block */
};

#define SAMPLE_STACK_SECTIONS (SECTION_STACK_BASE + 1)

struct sample_section {
	__u32 tag;
	__u32 size;    /* of `bytes`; a multiple of 8 */
	__u64 address; /* in the target, if the bytes are a copy of its memory */
	__u8 bytes[];
};

/* A frame record that lies outside every run of stack bytes. */
struct sample_link {
	__u64 address;
	__u64 words[2];
};

/* The words that say who has a lock. */
struct sample_lock {
	__u64 address;
	__u64 words[2];
};

struct sample {
	__u64 time;
	__u64 cgroup;	     /* its id, in the unified hierarchy */
	__u64 program;	     /* tells its executable file from every other */
	__u64 program_start; /* the address of that file's code */
	__u32 pid;	     /* in jitprof's namespace */
	__u32 tid;
	char process_name[16];
	char thread_name[16];
	__u64 registers[REGISTER_COUNT];
	__u64 stack_base; /* the high end of the thread's stack; 0 if it is on some other stack */
	__u32 kind;
	__u32 weight; /* the ticks that it stands for */
	__u32 flags;
	__u32 data_size;
	__u8 data[]; /* the sections */
};

/* Both sides hash what a sample names, to tell whether it is still the same. */
static inline __u64 hash_mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

/* What the kernel knows of where a thread's stacks are. */
struct thread_stacks {
	__u64 main_base;    /* of its process's first thread */
	__u64 mappings_top; /* other stacks lie below this, and may be very near */
	__u64 thread_pointer;
	__u64 signal_start;
	__u64 signal_size;
	__u64 has_block_on_stack; /* its control block may lie just above its stack */
};

/* How soon the reader must see a sample, since what it points to may not last. */
enum urgency {
	READ_LATER,
	READ_SOON = 1 << 0, /* within its process's patience */
	READ_AT_ONCE = 1 << 1,
};

#define CAPTURE_VMS 3
#define CAPTURE_LOCKS 16

/* What to capture of one VM. */
struct vm_capture {
	__u32 tag;	  /* of its first section; 0 if there is no such VM */
	__u32 dynamic;	  /* the address of the dynamic section in the VM's file */
	__u64 bias;	  /* what to add to that file's addresses */
	__u64 layout[20]; /* the runtime's own struct, whose addresses are that file's */
};

/* What to capture in one process. A process that has none gets zeros. */
struct capture_settings {
	__u8 urgency; /* of every sample */
	__u8 vm_count;
	__u8 has_deep_stacks; /* one with no known base is copied as far as any other */
	__u8 version;	      /* when it changes, waiting threads are captured again */
	__u32 patience;	      /* in nanoseconds */
	__s64 go_slot; /* from a thread's pointer to that of its goroutine; 0 if this is not Go */
	struct vm_capture vms[CAPTURE_VMS];
	__u64 has_locks;
	__u64 locks[CAPTURE_LOCKS]; /* the address of each struct sample_lock; or 0 */
};

/* For any process of one program that has no settings yet. BPF finds each VM's bias. */
struct program_settings {
	__u64 debug_slot; /* from the program's start to its pointer to the loader's `r_debug` */
	struct capture_settings capture;
};

/* Dropped samples are counted for each window, in a ring of this many counters. */
#define SCHEDULE_WINDOWS 1024

/* The kernel keeps to this even while user space is stopped. */
struct sampler_schedule {
	__u64 start;
	__u64 end;
	__u64 interval; /* of windows; 0 if there are none */
};

static inline __u64 schedule_window(const struct sampler_schedule *schedule, __u64 time)
{
	return schedule->interval ? (time - schedule->start) / schedule->interval : 0;
}

enum sampler_scope {
	SCOPE_TARGETS,
	SCOPE_ALL,
	SCOPE_CGROUP,
};

/* Which ticks may read user memory. */
enum tick_reads {
	READ_IN_ALL_TICKS,
	READ_IN_USER_TICKS, /* those that interrupted user code */
	READ_IN_NO_TICKS,
};

struct sampler_settings {
	__u32 scope;
	__u32 pid_namespace;  /* its inode; 0 for the initial one */
	__u32 shared_buffers; /* of scratch; 0 if every possible CPU has its own */
	__u32 stack_bytes;
	__u32 max_links;
	__u32 data_capacity;  /* a scratch buffer has a page more than this */
	__u32 wake_bytes;     /* the reader sleeps until the ring holds this much */
	__u32 only_for_locks; /* running threads matter only as the holders of locks */
	__u32 with_tasks;     /* otherwise the verifier skips the walks of their awaiters */
	__u32 tick_reads;     /* enum tick_reads */
};
