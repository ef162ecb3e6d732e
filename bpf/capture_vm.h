/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Each virtual machine's capture. Like capture.h, it is also compiled into user space. */
#pragma once

#include "go.h"
#include "runtimes/cpython.h"
#include "runtimes/php.h"
#include "runtimes/v8.h"

/* Call this once the stack is in the sample. Returns whether the reader should look at once. */
static __always_inline bool capture_vm(struct sample *sample, const struct thread_stacks *stacks,
				       struct capture *capture, struct capture_settings *process)
{
	if (process->go_slot)
		capture_go(capture, stacks->thread_pointer + process->go_slot);
	switch (process->vm) {
	case CAPTURE_V8:
		return capture_v8(sample, capture, &process->v8);
	case CAPTURE_PHP:
		return capture_php(&process->php);
	case CAPTURE_CPYTHON:
		return capture_cpython(stacks, &process->cpython);
	default:
		return false;
	}
}
