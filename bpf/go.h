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
/* The saved registers, whose last is the frame pointer, lost a word in Go 1.25. */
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

/* Returns the frame pointer of the thread's suspended goroutine, or 0. */
__noinline __u64 go_find_frame(__u64 slot)
{
	__u64 thread = settings.reads_vms ? go_read_word(go_read_word(slot) + GO_G_THREAD) : 0;

	for (int saved = GO_FEWEST_SAVED_BYTES; thread && saved <= GO_MOST_SAVED_BYTES;
	     saved += WORD_SIZE) {
		__u64 goroutine = go_read_word(thread + saved + GO_M_CURRENT);

		if (goroutine && go_read_word(goroutine + GO_G_THREAD) == thread)
			return go_read_word(goroutine + GO_G_SAVED_REGISTERS + saved - WORD_SIZE);
	}
	return 0;
}

/* `slot` is the address of the thread's variable that points to its `g`. */
static __always_inline void capture_go(struct capture *capture, __u64 slot)
{
	if (capture->has_links)
		return;

	__u64 frame = go_find_frame(slot);

	if (frame)
		capture->next_link = frame;
	follow_frame_pointers(capture);
}
