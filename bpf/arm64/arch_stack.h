/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What lies around a thread's stacks on arm64. Part of capture.h. */
#pragma once

/* glibc and musl put a thread's control block between its stack and where its pointer points. */
static __always_inline __u64 arch_thread_block(__u64 thread_pointer)
{
	return thread_pointer;
}

/*
 * The stack pointer that a signal interrupted, given the top of the signal stack. The kernel put a
 * frame record there. Below that is vector state, in a size that varies, and then the registers,
 * of which the last before the stack pointer are the record's two.
 */
static __always_inline __u64 arch_interrupted_sp(__u64 top)
{
	const __u64 nearest = 4144; /* bytes from the saved frame pointer to the record */
	__u64 at = (top & ~15ULL) - FRAME_RECORD_SIZE, record[2], saved[3];

	if (read_target(record, sizeof(record), (void *)at))
		return 0;
	at -= nearest;
	for (int i = 0; i < 1024 && !read_target(saved, sizeof(saved), (void *)at); i++, at -= 16)
		if (saved[0] == record[0] && saved[1] == record[1])
			return saved[2];
	return 0;
}
