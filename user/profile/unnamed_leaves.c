#include "profile/unnamed_leaves.h"

#include "base/cleanup.h"
#include "base/text.h"

#define LEAST_PERCENT 5
#define LEAST_SAMPLES 5
#define MOST_CAUSES 1024

void unnamed_leaves_deinit(struct unnamed_leaves *leaves)
{
	intern_deinit(&leaves->causes);
	array_free(&leaves->by_cause);
}

/* Returns NULL for a stack that is all in the kernel. */
static const struct frame *running_frame(const struct profile *profile, const struct stack *stack)
{
	for (size_t i = stack->depth; i-- > 0;) {
		const struct frame *frame = profile_frame(profile, stack->frames[i]);

		if (frame->kind != FRAME_STATE && frame->kind != FRAME_KERNEL)
			return frame_kind_is_code(frame->kind) ? frame : NULL;
	}
	return NULL;
}

/* Folded stacks have no labels, but start with the process's name. */
static char *blame_runtime(const struct profile *profile, const struct stack *stack)
{
	const char *runtime = profile_label(profile, stack, LABEL_RUNTIME);
	const struct frame *root = profile_frame(profile, stack->frames[0]);

	if (!runtime || !strcmp(runtime, "native") || !strcmp(runtime, "jit"))
		runtime = root->is_unnamed ? "the process" : profile_name(profile, root->function);
	return alloc_printf(
		"code in %.100s that nothing describes; have its compiler write a perf map or a "
		"jitdump, and check with jitprof doctor -p PID",
		runtime);
}

/* The frame's name is "[unknown]", or else that of its file, in brackets. */
static char *blame(const struct profile *profile, const struct stack *stack,
		   const struct frame *frame)
{
	const char *place = profile_name(profile, frame->function);

	if (!strcmp(place, "[vdso]"))
		return alloc_string(
			"the kernel's vDSO, which mostly reads clocks; see its callers");
	/* Only .NET's log has the names of its precompiled code. */
	if (strlen(place) <= strlen("[]") || text_after(place, "[unknown") ||
	    text_ends_with(place, ".dll]"))
		return blame_runtime(profile, stack);

	AUTO_FREE char *file = frame->module
				       ? alloc_string(profile_name(profile, frame->module))
				       : alloc_printf("%.*s", (int)strlen(place) - 2, place + 1);

	return alloc_printf(
		"%.500s, which lacks symbols; install its debug symbols, or run a build "
		"that is not stripped",
		file);
}

void unnamed_leaves_add(struct unnamed_leaves *leaves, const struct profile *profile)
{
	for (uint32_t id = 0; id < profile_stack_count(profile); id++) {
		struct stack stack = profile_stack(profile, id);
		const struct frame *frame = running_frame(profile, &stack);

		leaves->samples += stack.samples;
		if (!frame || !frame->is_unnamed || !stack.samples)
			continue;
		leaves->unnamed += stack.samples;

		AUTO_FREE char *cause = blame(profile, &stack, frame);
		uint32_t number = intern_count(&leaves->causes) < MOST_CAUSES
					  ? intern_add_string(&leaves->causes, cause)
					  : intern_find(&leaves->causes, cause, strlen(cause));

		if (number != INTERN_NONE)
			*array_at(&leaves->by_cause, number) += stack.samples;
	}
}

char *unnamed_leaves_describe(const struct unnamed_leaves *leaves)
{
	double share = percent(leaves->unnamed, leaves->samples);
	uint32_t worst = 0;

	if (leaves->unnamed < LEAST_SAMPLES || share < LEAST_PERCENT)
		return NULL;
	for (uint32_t i = 1; i < leaves->by_cause.count; i++)
		if (leaves->by_cause.items[i] > leaves->by_cause.items[worst])
			worst = i;
	return alloc_printf(
		"the running function is unnamed in %.1f%% of samples: %.1f%% are in %s", share,
		percent(leaves->by_cause.items[worst], leaves->samples),
		(const char *)intern_data(&leaves->causes, worst));
}

char *unnamed_leaves_describe_profile(const struct profile *profile)
{
	CLEANUP(unnamed_leaves_deinit) struct unnamed_leaves leaves = { 0 };

	unnamed_leaves_add(&leaves, profile);
	return unnamed_leaves_describe(&leaves);
}
