/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What HotSpot's capture and HotSpot's reader tell each other. */
#pragma once

#include "abi.h"

/*
 * The frames that the running virtual thread has left on the Java heap. For each chunk of them, the
 * innermost first, it has a word with a size in bytes, and then that much of the chunk. Each copy
 * starts with the frame record that leads to its first frame. The last may be cut short.
 */
#define HOTSPOT_CHUNKS RUNTIME_TAG('j', 'v', 'm')

/* How a field refers to a Java object. A handle does the same, but is never compressed. */
struct hotspot_references {
	__u64 base;
	__u32 shift;
	__u32 is_compressed;
	/* ZGC changes these two, so they are read from their addresses, unless those are 0. */
	__u64 bad_mask, bad_mask_address;
	__u64 colour_bits, colour_bits_address;
};

/* Gives 0 for one that may be out of date. */
static inline __u64 hotspot_decode(const struct hotspot_references *references, __u64 reference,
				   __u32 is_compressed)
{
	if (!is_compressed)
		return reference & references->bad_mask ? 0
							: reference >> references->colour_bits % 64;
	reference &= 0xffffffff;
	return reference ? references->base + (reference << references->shift % 64) : 0;
}

/* Whether a collector has copied the object with this header elsewhere. */
static inline int hotspot_is_forwarded(__u64 header)
{
	return (header & 3) == 3;
}

/* Its addresses are one process's. In any other, they lead to nothing that the reader accepts. */
struct hotspot_capture {
	struct hotspot_references references;
	__s32 thread_slot; /* from the thread pointer to the address of the JavaThread */
	__u32 thread_object;
	__u32 continuation; /* in a java.lang.Thread */
	__u32 tail;	    /* in a Continuation */
	/* In a StackChunk. Before JDK 23, its frames end `arguments` words before `end`. */
	__u32 parent, top, end, arguments, frames;
};
