/* Making the sample of a waiting thread, by the same code that BPF runs for a running one. */
#pragma once

#include <stdbool.h>

#include "sampler/sample.h"
#include "waiting_abi.h"

/* `sample` has room for the settings' `data_capacity` and a page. */

/* Starts a sample with what the kernel knows: the registers and its own frames. */
void thread_copy_begin(const struct thread_description *thread, struct sample *sample);

/*
 * Adds the thread's stack and its VM's frames, from its process's memory, which is open as
 * `memory`. Returns whether the VM's reader should look at once. Only one thread may call this.
 */
bool thread_copy_memory(const struct thread_description *thread,
			const struct sampler_settings *limits, int memory, struct sample *sample);
