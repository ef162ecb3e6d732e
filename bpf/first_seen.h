/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What VM readers have lately been woken for, so that they are woken once. */
#pragma once

#define SEEN_SET_BITS 13

/*
 * Each word holds the latest four 16-bit hashes of its set, so that keys which collide do not wake
 * the reader in turns. Each look is likely to miss the cache.
 */
static __u64 seen_keys[1 << SEEN_SET_BITS];

/* Returns true once for each key of a process or thread, `owner`. */
static __always_inline bool is_first_seen(__u32 owner, __u64 key)
{
	const __u64 ones = 0x0001000100010001;
	__u64 hash = (key + ((__u64)owner << 44)) * 0x9e3779b97f4a7c15;
	__u64 *set = &seen_keys[hash >> (64 - SEEN_SET_BITS)], mark = (__u16)(hash >> 34) | 1;
	__u64 differences = *set ^ mark * ones;

	/* Whether one of the four differences is zero. */
	if ((differences - ones) & ~differences & ones << 15)
		return false;
	*set = *set << 16 | mark;
	return true;
}
