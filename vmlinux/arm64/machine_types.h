/* The kernel types that are particular to arm64. Part of vmlinux.h. */
#pragma once

/* User-space ABI, which never changes. */

struct user_pt_regs {
	__u64 regs[31];
	__u64 sp, pc, pstate;
};

struct bpf_perf_event_data {
	struct user_pt_regs regs;
};

/* Internal types. */

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

/* It starts with a struct user_pt_regs. */
struct pt_regs {
	__u64 pstate;
	__s32 syscallno;
};

struct thread_struct {
	struct {
		unsigned long tp_value;
	} uw;
};

#pragma clang attribute pop
