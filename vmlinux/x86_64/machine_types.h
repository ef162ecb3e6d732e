/* The kernel types that are particular to x86-64. Part of vmlinux.h. */
#pragma once

/* User-space ABI, which never changes. */

struct pt_regs {
	__u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	__u64 orig_ax, ip, cs, flags, sp, ss;
};

struct bpf_perf_event_data {
	struct pt_regs regs;
};

/* Internal types. */

struct thread_struct {
	unsigned long fsbase;
} __attribute__((preserve_access_index));
