/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Each virtual machine's capture. Like capture.h, it is also compiled into user space. */
#pragma once

#include "go.h"
#include "locks.h"
#include "runtimes/list.h"

/* Returns an `enum urgency`, as each runtime's capture does. */
__noinline int capture_vm(const struct capture *capture, const struct vm_capture *vm)
{
	if (!capture || !vm)
		return READ_LATER;
#define RUN_IF_TAGGED(own_tag, function) \
	if (vm->tag == (own_tag))        \
	return function(capture, vm)
	FOR_EACH_CAPTURE(RUN_IF_TAGGED)
	return READ_LATER;
}

/* Call this once the stack is in the sample. A call here would be one more than Linux 6 allows. */
static __always_inline int capture_vms(struct capture *capture,
				       const struct capture_settings *process)
{
	int urgency = READ_LATER;

	if (!process)
		return urgency;
	if (process->has_locks)
		capture_locks(process, capture->thread_pointer);
	if (process->go_slot)
		capture_go(capture, capture->thread_pointer + process->go_slot);
	for (int i = 0; i < CAPTURE_VMS && i < process->vm_count; i++)
		urgency |= capture_vm(capture, &process->vms[i]);
	return urgency;
}
