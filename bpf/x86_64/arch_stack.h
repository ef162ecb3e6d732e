/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What lies around a thread's stacks on x86-64. Part of capture.h. */
#pragma once

/* glibc and musl put a thread's control block, which points to itself, just above its stack. */
static __always_inline __u64 arch_thread_block(__u64 thread_pointer)
{
	__u64 self = 0;

	read_target(&self, sizeof(self), (void *)thread_pointer);
	return self == thread_pointer ? self : 0;
}

/*
 * The stack pointer that a signal interrupted, given the top of the signal stack. The kernel put
 * the FPU state there, in a size that varies, and below it a frame that points to that state.
 */
static __always_inline __u64 arch_interrupted_sp(__u64 top)
{
	const __u64 saved_fpstate = 224, saved_sp = 288; /* bytes below the FPU state */
	__u64 fpstate = (top & ~63ULL) - 512, word;

	for (int i = 0; i < 256; i++, fpstate -= 64) {
		if (read_target(&word, sizeof(word), (void *)(fpstate - saved_fpstate)))
			break;
		if (word == fpstate) {
			read_target(&word, sizeof(word), (void *)(fpstate - saved_sp));
			return word;
		}
	}
	return 0;
}
