/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Sending a sample. A usual stack is copied straight into the ring. Part of sampler.bpf.c. */
#pragma once

#include "capture.h"

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} samples SEC(".maps");

static __always_inline void count_dropped(void)
{
	__u64 window = schedule_window(&schedule, bpf_ktime_get_ns());

	__sync_fetch_and_add(&dropped_in[window % SCHEDULE_WINDOWS], 1);
	__sync_fetch_and_add(&dropped, 1);
}

/* Waking the reader costs the target an interrupt, so do it once, on crossing the mark. */
static __always_inline __u64 wake_flag(bool is_urgent, __u64 size)
{
	__u64 held = bpf_ringbuf_query(&samples, BPF_RB_AVAIL_DATA);
	bool crosses = held < settings.wake_bytes && held + size + 8 >= settings.wake_bytes;

	return is_urgent || crosses ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

__noinline int submit(bool is_urgent)
{
	struct sample *sample = current_sample();

	if (!sample)
		return 0;

	__u64 size = sample->data_size;

	barrier_var(size);
	if (size > settings.data_capacity + SAMPLE_PAGE ||
	    bpf_ringbuf_output(&samples, sample, sizeof(*sample) + size,
			       wake_flag(is_urgent, sizeof(*sample) + size)))
		count_dropped();
	return 0;
}

/* `room` is a constant, as a reservation needs, and the stack's `size` is within it. */
static __always_inline bool submit_in_class(const struct sample *sample, __u64 start, __u64 size,
					    __u64 room, bool is_urgent)
{
	const __u64 longest_head =
		sizeof(*sample) + sizeof(struct sample_section) + SAMPLE_KERNEL_FRAMES * 8;
	const __u64 total = longest_head + sizeof(struct sample_section) + room;
	__u64 head = sizeof(*sample) + sample->data_size, flag = wake_flag(is_urgent, total);
	struct sample *out = bpf_ringbuf_reserve(&samples, total, 0);

	if (!out)
		return false;
	barrier_var(head);
	barrier_var(size);
	if (head > longest_head || size > room) {
		bpf_ringbuf_discard(out, flag);
		return false;
	}

	struct sample_section *stack = (void *)out + head;

	if (!read_target_at_once(stack->bytes, size, (void *)start)) {
		bpf_ringbuf_discard(out, flag);
		return false;
	}
	/* A helper's code is cold, and most samples have no other section. */
	if (head == sizeof(*sample))
		*out = *sample;
	else
		bpf_probe_read_kernel(out, head, sample);
	*stack = (struct sample_section){ .tag = SECTION_STACK, .size = size, .address = start };
	out->data_size += sizeof(*stack) + size;
	bpf_ringbuf_submit(out, flag);
	return true;
}

/* Fails unless the whole stack is small, is all in memory, and has room in the ring. */
__noinline int submit_directly(bool is_urgent)
{
	const struct sample *sample = current_sample();

	if (!sample || !sample->stack_base || !is_any_read_safe())
		return false;

	__u64 start = (sample->registers[REG_SP] - ARCH_RED_ZONE) & ~7ULL;
	__u64 size = (sample->stack_base & ~7ULL) - start;

	if (size > settings.stack_bytes)
		return false;
#define TRY_CLASS(kilobytes)          \
	if (size <= (kilobytes)*1024) \
	return submit_in_class(sample, start, size, (kilobytes)*1024, is_urgent)
	TRY_CLASS(3);
	TRY_CLASS(6);
	TRY_CLASS(10);
	TRY_CLASS(16);
	TRY_CLASS(24);
	TRY_CLASS(40);
	TRY_CLASS(64);
	return false;
}
