/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the BPF program sends to user space. The includer provides the __u types. */
#pragma once

#define SAMPLE_REGISTERS 17 /* in DWARF order */
#define SAMPLE_KERNEL_FRAMES 127
#define SAMPLE_PAGE 4096
/* The signal stack, the thread's stack, and the base of that if the middle did not fit. */
#define SAMPLE_SEGMENTS 3
/* Bytes copied from a stack whose end is unknown, and from the base of one that is too deep. */
#define SAMPLE_BLIND_BYTES (32 * 1024)
#define SAMPLE_BASE_BYTES (8 * 1024)
#define SAMPLE_LINKS_MAX 16384

enum sample_flag {
	SAMPLE_HAS_USER = 1 << 0, /* the registers are valid */
	SAMPLE_IS_32_BIT = 1 << 1,
	SAMPLE_HAS_HOLES = 1 << 2, /* pages that were not in memory read as zeros */
};

/* A run of stack bytes. */
struct sample_segment {
	__u64 address;
	__u64 size;
};

/* A frame record that lies outside every segment. */
struct sample_link {
	__u64 address;
	__u64 words[2];
};

/* Followed by the kernel frames (leaf first), each segment's bytes, and the links. */
struct sample {
	__u64 time;
	__u64 cgroup; /* its id, in the unified hierarchy */
	__u32 pid;    /* in jitprof's namespace */
	__u32 tid;
	char process_name[16];
	char thread_name[16];
	__u64 registers[SAMPLE_REGISTERS];
	__u64 stack_base; /* the high end of the thread's stack; 0 if it is on some other stack */
	struct sample_segment segments[SAMPLE_SEGMENTS];
	__u32 flags;
	__u32 kernel_frames;
	__u32 links;
	__u32 data_size;
	__u8 data[];
};

enum sampler_scope {
	SCOPE_TARGETS,
	SCOPE_ALL,
	SCOPE_CGROUP,
};

struct sampler_settings {
	__u32 scope;
	__u32 pid_namespace; /* its inode; 0 for the initial one */
	__u32 stack_bytes;
	__u32 max_links;
	__u32 data_capacity; /* a scratch buffer has a page more than this */
	__u32 wake_bytes;    /* the reader sleeps until the ring holds this much */
};
