/* The task that a sample is in, and the async functions that await it. */
#pragma once

#include "runtimes/v8/process.h"

/* Ends the sample's stack where its microtask starts, and gives it its awaiters. */
void v8_running_task_begin(struct v8_process *v8);

/* The call of a suspended function, at its `await`. */
struct vm_frame v8_suspended_call(struct v8_process *v8, const struct v8_identity *identity);
