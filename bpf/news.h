/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What VM readers have lately been woken for, so that they are woken once. Part of v8.h. */
#pragma once

#define NEWS_SLOTS 16384

/* Hashes. A collision costs only a wake-up. Each look is likely to miss the cache. */
static __u16 old_news[NEWS_SLOTS];

/* Returns true once for each key of a process or thread, `owner`. */
static __always_inline bool is_news(__u32 owner, __u64 key)
{
	__u64 hash = (key + ((__u64)owner << 44)) * 0x9e3779b97f4a7c15;
	__u16 *slot = &old_news[hash >> 50 & (NEWS_SLOTS - 1)], mark = hash >> 34;
	bool is_new = *slot != mark;

	*slot = mark;
	return is_new;
}
