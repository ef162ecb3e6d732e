/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Pages that a helper cannot read stay unread on arm64, whose page tables change their shape with
 * the kernel's version and configuration. Part of target_memory.h.
 */
#pragma once

static __always_inline enum page_outcome arch_copy_hidden(void *out, __u64 size, __u64 address)
{
	return PAGE_LEFT_TO_HELPER;
}

static __always_inline __u32 arch_seek_direct_map(__u64 distance, __u64 proof)
{
	return 0;
}
