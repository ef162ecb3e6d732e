// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* What a sample costs without jitprof: with no work at all, and with the kernel's stack walk. */
#include "vmlinux.h"

#include <bpf/bpf_helpers.h>

#define BPF_F_USER_STACK (1 << 8)
#define STACK_BYTES (127 * 8)

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 16 << 20);
} stacks SEC(".maps");

SEC("perf_event")
int nothing(struct bpf_perf_event_data *context)
{
	return 0;
}

SEC("perf_event")
int get_stack(struct bpf_perf_event_data *context)
{
	void *stack = bpf_ringbuf_reserve(&stacks, STACK_BYTES, 0);

	if (stack) {
		bpf_get_stack(context, stack, STACK_BYTES, BPF_F_USER_STACK);
		bpf_ringbuf_submit(stack, BPF_RB_NO_WAKEUP);
	}
	return 0;
}
