#include "symbolize/resolver.h"

#include "base/log.h"
#include "symbolize/unwind.h"

/* The process, the thread and the mark of a cut. */
#define ROOT_FRAMES 3

void resolver_init(struct resolver *resolver, const struct resolver_options *options,
		   struct profile *profile)
{
	*resolver =
		(struct resolver){ *options, profile, .sites = { profile, options->name_style } };
	resolver->frames = alloc_zeroed(SAMPLE_KERNEL_FRAMES + options->max_depth + ROOT_FRAMES,
					sizeof(*resolver->frames));
}

void resolver_deinit(struct resolver *resolver)
{
	site_cache_deinit(&resolver->sites);
	kallsyms_deinit(&resolver->kallsyms);
	free(resolver->frames);
}

static void load_kallsyms(struct resolver *resolver)
{
	struct error error;

	resolver->loaded_kallsyms = true;
	if (!kallsyms_load_running(&resolver->kallsyms, &error))
		log_line("%s", error.message);
}

static size_t add_kernel_frames(struct resolver *resolver, const struct sample *sample)
{
	if (sample->kernel_frames && !resolver->loaded_kallsyms)
		load_kallsyms(resolver);
	for (uint32_t i = 0; i < sample->kernel_frames; i++) {
		const char *name = kallsyms_find(&resolver->kallsyms,
						 sample_kernel_frames(sample)[i] - (i > 0));

		resolver->frames[i] =
			profile_add_frame(resolver->profile, FRAME_KERNEL, name ? name : "", false);
	}
	return sample->kernel_frames;
}

static size_t add_user_frames(struct resolver *resolver, const struct sample *sample,
			      struct process *process, uint32_t *frames)
{
	if (!(sample->flags & SAMPLE_HAS_USER))
		return 0;
	if (sample->flags & SAMPLE_IS_32_BIT)
		log_once(&process->said_32_bit,
			 "process %d is 32-bit: you get its running functions and kernel frames, "
			 "but no callers",
			 process->proc.pid);
	site_cache_trim(&resolver->sites);

	struct unwind_result result =
		unwind(sample, process, &resolver->sites, frames, resolver->options.max_depth);

	if (!result.is_whole)
		frames[result.depth++] =
			profile_add_frame(resolver->profile, FRAME_TRUNCATED, "[truncated]", false);
	return result.depth;
}

void resolver_add(struct resolver *resolver, const struct sample *sample, struct process *process)
{
	uint32_t *frames = resolver->frames;
	size_t depth = add_kernel_frames(resolver, sample);
	char name[32];

	depth += add_user_frames(resolver, sample, process, frames + depth);
	if (resolver->options.by_thread) {
		snprintf(name, sizeof(name), "%.15s/%u", sample->thread_name, sample->tid);
		frames[depth++] = profile_add_frame(resolver->profile, FRAME_THREAD, name, false);
	}
	snprintf(name, sizeof(name), "%.15s", sample->process_name);
	frames[depth++] = profile_add_frame(resolver->profile, FRAME_PROCESS, name, false);

	for (size_t low = 0, high = depth - 1; low < high; low++, high--) {
		uint32_t swapped = frames[low];

		frames[low] = frames[high];
		frames[high] = swapped;
	}
	profile_add_stack(resolver->profile, (struct stack){ frames, depth, 1 });
}
