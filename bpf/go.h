/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Capturing the callers of what Go runs on a thread's own stack, such as C. They are on the stack
 * of a goroutine, which the runtime has suspended. Part of capture_vm.h.
 */
#pragma once

#include "capture.h"

/* Offsets in the runtime's `g`, a goroutine, and its `m`, a thread. */
#define GO_G_THREAD 48
#define GO_G_SAVED_REGISTERS 56
/* The saved registers, from the stack pointer to the frame pointer, lost a word in Go 1.25. */
#define GO_FEWEST_SAVED_BYTES 48
#define GO_MOST_SAVED_BYTES 56
/* From the end of the registers that an `m` holds, too, to the goroutine that it runs. */
#define GO_M_CURRENT 136

static __always_inline __u64 go_read_word(__u64 address)
{
	__u64 word;

	read_target(&word, sizeof(word), (void *)address);
	return word;
}

/* Copies the top of the thread's suspended goroutine. Returns its frame pointer, or 0. */
__noinline __u64 go_find_frame(struct capture *capture, __u64 slot)
{
	__u64 thread = go_read_word(go_read_word(slot) + GO_G_THREAD);

	for (int saved = GO_FEWEST_SAVED_BYTES; thread && saved <= GO_MOST_SAVED_BYTES;
	     saved += WORD_SIZE) {
		__u64 goroutine = go_read_word(thread + saved + GO_M_CURRENT);

		if (!goroutine || go_read_word(goroutine + GO_G_THREAD) != thread)
			continue;

		__u64 sp = go_read_word(goroutine + GO_G_SAVED_REGISTERS);

		/* Before Go 1.21, code that leaves a goroutine makes no frame record. */
		if (sp)
			copy_stack(capture, SECTION_GOROUTINE, sp, sp + WORD_SIZE, false);
		return go_read_word(goroutine + GO_G_SAVED_REGISTERS + saved - WORD_SIZE);
	}
	return 0;
}

/* `slot` is the address of the thread's variable that points to its `g`. */
static __always_inline void capture_go(struct capture *capture, __u64 slot)
{
	__u64 frame = go_find_frame(capture, slot);

	if (capture->has_links)
		return;
	if (frame)
		capture->next_link = frame;
	follow_frame_pointers(capture);
}
