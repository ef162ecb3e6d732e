/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Reading the running thread's memory. Part of sampler.bpf.c, which includes it first.
 *
 * Nothing after this file can name the helpers that read user memory, so every read passes here. A
 * usual one is a single call of a helper. The others go through gather(), which does two things:
 *
 * - On a kernel where a read can deadlock, it takes all reads, and refuses those of a tick that
 *   target_memory_open() has not allowed. user/sampler/tick_reads.h explains the deadlock.
 * - A helper cannot take a page fault, so it fails on a page that NUMA balancing has hidden or that
 *   is swapped out. gather() copies the former from where it lies, and notes the latter.
 */
#pragma once

#include "capture.h"

enum page_outcome {
	PAGE_COPIED,
	PAGE_SWAPPED,
	PAGE_ABSENT,
	PAGE_LEFT_TO_HELPER, /* it is present, or nothing is known of it */
};

#include "arch_pages.h"

struct gathering {
	__u64 is_allowed;
	volatile __u64 start, next, end; /* of the read. BPF's stack has no room for them */
	__u64 bytes_address;		 /* as a number, which a global function may return */
	__u64 swapped_count;
	__u64 swapped[SAMPLE_SWAPPED_PAGES];
	/* A read is a page at most, but the verifier allows for a page after each of its bytes. */
	__u8 bytes[2 * SAMPLE_PAGE];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct gathering);
} gatherings SEC(".maps");

static __always_inline struct gathering *current_gathering(void)
{
	return bpf_map_lookup_elem(&gatherings, &(__u32){ 0 });
}

static __always_inline bool is_any_read_safe(void)
{
	return settings.tick_reads == READ_IN_ALL_TICKS;
}

/* Call this at each tick. Returns whether its reads are allowed. */
static __always_inline bool target_memory_open(bool was_in_user)
{
	if (is_any_read_safe())
		return true;

	struct gathering *gathering = current_gathering();
	bool is_allowed = was_in_user && settings.tick_reads == READ_IN_USER_TICKS;

	if (gathering)
		gathering->is_allowed = is_allowed;
	return is_allowed;
}

static __always_inline void note_swapped(struct gathering *gathering, __u64 address)
{
	__u64 count = gathering->swapped_count, page = address & -SAMPLE_PAGE;

	if (count < SAMPLE_SWAPPED_PAGES) {
		gathering->swapped[count] = page;
		gathering->swapped_count++;
	}
}

static __always_inline bool gather_page(struct gathering *gathering)
{
	__u64 at = gathering->next, stop = (at | (SAMPLE_PAGE - 1)) + 1;
	void *out = gathering->bytes + (at - gathering->start) % SAMPLE_PAGE;

	gathering->next = stop < gathering->end ? stop : gathering->end;

	__u64 size = (gathering->next - at - 1) % SAMPLE_PAGE + 1;
	enum page_outcome outcome = arch_copy_hidden(out, size, at);

	if (outcome == PAGE_SWAPPED)
		note_swapped(gathering, at);
	return outcome == PAGE_COPIED ||
	       (outcome == PAGE_LEFT_TO_HELPER && !bpf_probe_read_user(out, size, (void *)at));
}

/* Returns the kernel's address of a copy of the bytes, or 0. */
__noinline __u64 gather(__u64 address, __u64 size)
{
	struct gathering *gathering = current_gathering();

	if (!gathering || size > SAMPLE_PAGE || !(is_any_read_safe() || gathering->is_allowed))
		return 0;
	gathering->start = gathering->next = address;
	gathering->end = address + size;
#pragma nounroll
	for (int page = 0; page < 2 && gathering->next != gathering->end; page++)
		if (!gather_page(gathering))
			return 0;
	gathering->bytes_address = (__u64)gathering->bytes;
	return *(volatile __u64 *)&gathering->bytes_address;
}

/* This takes any size, but fails unless a helper can read it all, and may do so in any tick. */
static __always_inline bool read_target_at_once(void *out, __u32 size, const void *address)
{
	return is_any_read_safe() && !bpf_probe_read_user(out, size, address);
}

static __always_inline long read_target(void *out, __u32 size, const void *address)
{
	if (read_target_at_once(out, size, address))
		return 0;
	return bpf_probe_read_kernel(out, size, (void *)gather((__u64)address, size));
}

static __always_inline long read_target_string(void *out, __u32 size, const void *address)
{
	long length = is_any_read_safe() ? bpf_probe_read_user_str(out, size, address) : -1;
	__u64 rest_of_page = SAMPLE_PAGE - (__u64)address % SAMPLE_PAGE;

	if (length >= 0)
		return length;
	/* The next page may be absent, and matters only if the string goes on there. */
	length = bpf_probe_read_kernel_str(out, size, (void *)gather((__u64)address, rest_of_page));
	if (length <= (long)rest_of_page)
		return length;
	return bpf_probe_read_kernel_str(out, size, (void *)gather((__u64)address, size));
}

#pragma GCC poison bpf_probe_read bpf_probe_read_str bpf_probe_read_user bpf_probe_read_user_str
#pragma GCC poison bpf_copy_from_user bpf_copy_from_user_task
#undef BPF_CORE_READ_USER
#undef BPF_PROBE_READ_USER
