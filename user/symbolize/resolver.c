#include "symbolize/resolver.h"

#include "base/cleanup.h"
#include "base/log.h"
#include "profile/history.h"
#include "symbolize/unwind.h"

/* The process, the thread and the mark of a cut. */
#define ROOT_FRAMES 3

/* One sample's frames, from the leaf, as they are found. */
struct trace {
	struct resolver *resolver;
	size_t depth;
	size_t user_limit;
	uint32_t callee; /* the function of the frame before; CALLEE_NONE at the leaf */
	bool has_tier;
};

static void count_compilation(struct code_listener *listener, const struct process *process,
			      const struct jit_code *code, uint64_t time)
{
	struct resolver *resolver = CONTAINER_OF(listener, struct resolver, listener);

	/* A map repeats what the dump has said. */
	if (!resolver->options.with_history || time < resolver->started ||
	    (!code->dump && jit_index_find(&process->jit.index, code->address, time).code != code))
		return;

	CLEANUP(name_deinit)
	struct name name =
		runtime_tidy(process->runtimes, code->name, resolver->options.name_style);

	if (!(name.traits & CODE_UNCOMPILED))
		history_add_compilation(resolver->profile, name.function);
}

void resolver_init(struct resolver *resolver, const struct resolver_options *options,
		   struct sampler *sampler, struct profile *profile)
{
	*resolver = (struct resolver){
		.listener = { count_compilation },
		.started = UINT64_MAX,
		.options = *options,
		.profile = profile,
		.sampler = sampler,
		.sites.naming = { profile, options->name_style, options->with_lines },
		.annotator = { profile, options->symbol },
		.labeller = { profile, options->labels, options->label_count, 1 },
		.frames = alloc_zeroed(SAMPLE_KERNEL_FRAMES + options->max_depth +
					       PLACE_FRAMES_MAX + ROOT_FRAMES,
				       sizeof(*resolver->frames)),
	};
	if (options->with_history)
		profile->history = history_create();
	if (options->with_versions)
		profile->versions = alloc_one(struct versions);
}

void resolver_deinit(struct resolver *resolver)
{
	site_cache_deinit(&resolver->sites);
	annotator_deinit(&resolver->annotator);
	idmap_deinit(&resolver->kernel_frames);
	free(resolver->frames);
}

static void add_frame(struct trace *trace, struct frame_source frame)
{
	trace->resolver->frames[trace->depth++] =
		profile_add_frame(trace->resolver->profile, &frame);
}

static void add_kernel_frames(struct trace *trace, const struct sample *sample)
{
	struct resolver *resolver = trace->resolver;

	for (uint32_t i = 0; i < sample->kernel_frames; i++) {
		uint64_t address = sample_kernel_frames(sample)[i] - (i > 0);
		uintptr_t known = (uintptr_t)idmap_get(&resolver->kernel_frames, address);

		if (!known) {
			struct frame_source frame = {
				FRAME_KERNEL, sampler_kernel_name(resolver->sampler, address)
			};

			known = profile_add_frame(resolver->profile, &frame) + 1;
			idmap_set(&resolver->kernel_frames, address, (void *)known);
		}
		resolver->frames[trace->depth++] = (uint32_t)known - 1;
	}
}

static void study_site(struct trace *trace, const struct site *site)
{
	struct resolver *resolver = trace->resolver;
	struct place_name name = site_name(site);

	/* Time in the runtime's helpers, its interpreter among them, goes to their caller. */
	if (resolver->options.with_history && name.tier && !trace->has_tier)
		history_add_sample(resolver->profile, name.function, name.tier);
	trace->has_tier |= name.tier;
	if (resolver->options.with_versions && site->is_in_jit_code)
		annotator_add(&resolver->annotator, site, trace->callee);
	trace->callee = name.function;
}

static bool add_site(const struct site *site, void *context)
{
	struct trace *trace = context;
	size_t count;

	if (trace->depth >= trace->user_limit)
		return false;

	const uint32_t *frames = site_frames(site, &count);

	for (size_t i = 0; i < count; i++)
		trace->resolver->frames[trace->depth++] = frames[i];
	if (trace->resolver->options.with_history || trace->resolver->options.with_versions)
		study_site(trace, site);
	return true;
}

static void add_user_frames(struct trace *trace, const struct sample *sample,
			    struct process *process)
{
	struct resolver *resolver = trace->resolver;

	if (!(sample->flags & SAMPLE_HAS_USER))
		return;
	if (sample->flags & SAMPLE_IS_32_BIT)
		log_once(&process->said_32_bit,
			 "process %d is 32-bit: you get its running functions and kernel frames, "
			 "but no callers",
			 process->proc.pid);
	trace->user_limit = trace->depth + resolver->options.max_depth;
	if (!unwind(sample, process, &resolver->sites, add_site, trace))
		add_frame(trace, (struct frame_source){ FRAME_TRUNCATED, TRUNCATED_NAME });
}

void resolver_add(struct resolver *resolver, const struct sample *sample, struct process *process)
{
	struct trace trace = { resolver, .callee = CALLEE_NONE };
	char name[32];

	add_kernel_frames(&trace, sample);
	add_user_frames(&trace, sample, process);
	if (resolver->options.by_thread) {
		snprintf(name, sizeof(name), "%.15s/%u", sample->thread_name, sample->tid);
		add_frame(&trace, (struct frame_source){ FRAME_THREAD, name });
	}
	resolver->frames[trace.depth++] = labeller_frame(&resolver->labeller, process, sample);
	stack_reverse(resolver->frames, trace.depth);
	profile_add_stack(resolver->profile, (struct stack){ resolver->frames, trace.depth, 1 });
}

void resolver_restart(struct resolver *resolver)
{
	site_cache_deinit(&resolver->sites);
	idmap_deinit(&resolver->kernel_frames);
	resolver->labeller.serial++;
}

void resolver_finish(struct resolver *resolver)
{
	resolver->started = UINT64_MAX;
	if (resolver->options.with_versions)
		annotator_finish(&resolver->annotator);
}
