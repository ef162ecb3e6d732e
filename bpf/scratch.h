/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The buffers in which samples are put together. Part of sampler.bpf.c.
 *
 * With enough of them, each CPU has its own. Otherwise a CPU holds one for the length of a sample.
 */
#pragma once

#include "capture.h"

#define SCRATCH_TRIES 8

/* A per-CPU map cannot hold values this large. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
} scratch SEC(".maps");

struct scratch_lock {
	__u64 is_held;
	__u64 rest_of_cache_line[7];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct scratch_lock);
} scratch_locks SEC(".maps");

/* The index of the buffer that this CPU holds. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} scratch_held SEC(".maps");

static __always_inline __u32 *held_index(void)
{
	return bpf_map_lookup_elem(&scratch_held, &(__u32){ 0 });
}

/* Returns whether this CPU now holds a buffer. */
__noinline int scratch_acquire(void)
{
	if (!settings.shared_buffers)
		return true;

	__u32 *index = held_index(), cpu = bpf_get_smp_processor_id();

	for (__u32 i = 0; index && i < SCRATCH_TRIES; i++) {
		*index = (cpu + i) % settings.shared_buffers;

		struct scratch_lock *lock = bpf_map_lookup_elem(&scratch_locks, index);

		if (lock && !__sync_lock_test_and_set(&lock->is_held, 1))
			return true;
	}
	return false;
}

static __always_inline void scratch_release(void)
{
	__u32 *index = settings.shared_buffers ? held_index() : NULL;
	struct scratch_lock *lock = index ? bpf_map_lookup_elem(&scratch_locks, index) : NULL;

	if (lock)
		__sync_lock_test_and_set(&lock->is_held, 0);
}

static __always_inline struct sample *current_sample(void)
{
	if (!settings.shared_buffers)
		return bpf_map_lookup_elem(&scratch, &(__u32){ bpf_get_smp_processor_id() });

	__u32 *index = held_index();

	return index ? bpf_map_lookup_elem(&scratch, index) : NULL;
}

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, CAPTURE_WORKSPACE_BYTES);
} workspaces SEC(".maps");

static __always_inline void *current_workspace(void)
{
	return bpf_map_lookup_elem(&workspaces, &(__u32){ 0 });
}
