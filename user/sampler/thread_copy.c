#include "sampler/thread_copy.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/macros.h"

/* A BPF function reaches its sample without an argument, so here the captures must too. */
static _Thread_local struct {
	struct sampler_settings limits;
	struct sample *sample;
	int memory;
	uint64_t workspace[4 * KIB / sizeof(uint64_t)];
} current;

#define settings (current.limits)
#define __noinline static
#define barrier_var(variable)

#pragma GCC diagnostic ignored "-Wunused-parameter"
#include "capture_vm.h"

_Static_assert(sizeof(current.workspace) == CAPTURE_WORKSPACE_BYTES, "the workspace is as in BPF");

static __always_inline struct sample *current_sample(void)
{
	return current.sample;
}

static __always_inline void *current_workspace(void)
{
	return current.workspace;
}

static __always_inline long read_target(void *out, __u32 size, const void *address)
{
	if (pread(current.memory, out, size, (off_t)address) == size)
		return 0;
	memset(out, 0, size);
	return -1;
}

static __always_inline long read_target_string(void *out, __u32 size, const void *address)
{
	ssize_t got = pread(current.memory, out, size, (off_t)address);
	size_t length = got > 0 ? strnlen(out, (size_t)got) : 0;

	if (got < size && (ssize_t)length >= got)
		return -1;
	length = MIN(length, size - 1);
	((char *)out)[length] = '\0';
	return (long)length + 1;
}

void thread_copy_begin(const struct thread_description *thread, struct sample *sample)
{
	struct sample_section *section = (void *)sample->data;

	memcpy(sample, thread->header, sizeof(*sample));
	*section = (struct sample_section){ .tag = SECTION_KERNEL_FRAMES,
					    .size = thread->kernel_bytes };
	memcpy(section->bytes, thread->kernel_frames, section->size);
	*(struct sample_section *)(section->bytes + section->size) =
		(struct sample_section){ .tag = SECTION_SYSTEM_CALL,
					 .address = (uint64_t)thread->system_call };
	sample->data_size = 2 * sizeof(*section) + section->size;
}

bool thread_copy_memory(const struct thread_description *thread,
			const struct sampler_settings *limits, int memory, struct sample *sample)
{
	struct capture capture = { .has_deep_stacks = thread->capture.has_deep_stacks };

	current.limits = *limits;
	current.sample = sample;
	current.memory = memory;
	capture_stack_base(sample, &thread->stacks);
	capture_stack(sample, &thread->stacks, &capture);
	/* A lock must be watched soon, if its holder is to be seen. */
	return capture_vms(&capture, &thread->capture) || thread->capture.urgency ||
	       thread->system_call == SYS_futex;
}
