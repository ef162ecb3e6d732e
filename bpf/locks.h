/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Capturing who has each of the locks that other threads wait for. Part of capture_vm.h. */
#pragma once

#include "capture.h"

__noinline int capture_lock(__u64 address)
{
	struct sample *sample = current_sample();
	struct sample_lock *lock = sample && address ? free_space(sample) : NULL;

	if (!lock || read_target(lock->words, sizeof(lock->words), (void *)address))
		return 0;
	lock->address = address;
	sample->data_size += sizeof(*lock);
	return 0;
}

__noinline int capture_locks(const struct capture_settings *process, __u64 thread_pointer)
{
	__u64 thread_block = arch_thread_block(thread_pointer);
	struct sample *sample = current_sample();
	struct sample_section *section =
		sample && process ? add_section(sample, SECTION_LOCKS, thread_block) : NULL;

	if (!section)
		return 0;

	__u32 start = sample->data_size;

	for (int i = 0; i < CAPTURE_LOCKS; i++)
		capture_lock(process->locks[i]);
	section->size = sample->data_size - start;
	return 0;
}
