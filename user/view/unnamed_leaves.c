#include "view/unnamed_leaves.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "runtime/runtime.h"

#define LEAST_PERCENT 5
/* A cause that is not the worst is told too if it has this much. */
#define LARGE_PERCENT 15
#define LEAST_SAMPLES 5
#define LEAST_FRAME_PERCENT 20
/* The C library has a frame or two at the root of every stack, which tell the reader nothing. */
#define LEAST_FRAMES_A_SAMPLE 3
#define MOST_CAUSES 1024

void unnamed_leaves_deinit(struct unnamed_leaves *leaves)
{
	intern_deinit(&leaves->causes);
	array_free(&leaves->by_cause);
	array_free(&leaves->frames_by_cause);
}

/* Returns NULL for a stack that is all in the kernel. */
static const struct frame *running_frame(const struct profile *profile, const struct stack *stack)
{
	for (size_t i = stack->depth; i-- > 0;) {
		const struct frame *frame = profile_frame(profile, stack->frames[i]);

		if (frame->kind != FRAME_STATE && frame->kind != FRAME_KERNEL)
			return frame_kind_is_call(frame->kind) ? frame : NULL;
	}
	return NULL;
}

/* Folded stacks have no labels, but start with the process's name. */
static const char *runtime_of(const struct profile *profile, const struct stack *stack)
{
	const char *runtime = profile_label(profile, stack, LABEL_RUNTIME);
	const struct frame *root = profile_frame(profile, stack->frames[0]);

	if (!runtime || !strcmp(runtime, "native") || !strcmp(runtime, "jit"))
		return root->is_unnamed ? "the process" : profile_name(profile, root->function);
	return runtime;
}

/* `id` is a runtime's, or its program's name. */
static char *blame_inlining(const char *id)
{
	const char *cure = NULL;

	FOR_EACH_RUNTIME(runtime)
		if (runtime->inlining_cure &&
		    (!strcmp(id, runtime->id) || !strcmp(id, *runtime->syntax.programs)))
			cure = runtime->inlining_cure;
	return alloc_printf(INLINED_NAME ", which is charged to the function that holds it%s%s",
			    cure ? "; " : "", cure ?: "");
}

/* A distribution builds its own runtimes, for which their makers have no symbols. */
static const char *source_of_symbols(const char *file)
{
	if (text_starts_with_any(file, LIST("/usr/lib", "/usr/bin/", "/usr/sbin/", "/lib/",
					    "/lib64/", "/bin/", "/sbin/")))
		return "install the distribution's debug package for it, or name its debuginfod "
		       "server: sudo DEBUGINFOD_URLS=URL jitprof ...";
	FOR_EACH_RUNTIME(runtime)
		if (text_starts_with_any(text_basename(file), runtime->stripped_files))
			return runtime->symbols_cure;
	return "install its debug symbols, or run a build that is not stripped";
}

/* An unnamed frame is called "[unknown]", or else by the name of its file, in brackets. */
static bool is_in_library(const char *place)
{
	/* Only .NET's log has the names of its precompiled code. */
	return place[0] == '[' && strlen(place) > strlen("[]") && !text_after(place, "[unknown") &&
	       !text_ends_with(place, ".dll]") && strcmp(place, "[vdso]") != 0;
}

static char *blame_library(const struct profile *profile, const struct frame *frame)
{
	const char *place = profile_name(profile, frame->function);
	AUTO_FREE char *file = frame->module
				       ? alloc_string(profile_name(profile, frame->module))
				       : alloc_printf("%.*s", (int)strlen(place) - 2, place + 1);

	return alloc_printf("%.500s, which lacks symbols; %s", file, source_of_symbols(file));
}

static char *blame(const struct profile *profile, const struct stack *stack,
		   const struct frame *frame)
{
	const char *place = profile_name(profile, frame->function);

	if (!strcmp(place, "[vdso]"))
		return alloc_string(
			"the kernel's vDSO, which mostly reads clocks; see its callers");
	if (frame->kind == FRAME_INLINED)
		return blame_inlining(runtime_of(profile, stack));
	if (runtime_is_interpreter(place))
		return alloc_string(
			"the interpreter, in functions that were not logged or had gone "
			"before they could be read; check with jitprof doctor -p PID");
	if (is_in_library(place))
		return blame_library(profile, frame);
	return alloc_printf(
		"code in %.100s that nothing describes; have its compiler write a perf map or a "
		"jitdump, and check with jitprof doctor -p PID",
		runtime_of(profile, stack));
}

/* Takes over `cause`. A new one is not counted if there are too many. */
static void count_cause(cause_counts *counts, struct intern *causes, char *cause, uint64_t count)
{
	uint32_t id = intern_count(causes) < MOST_CAUSES
			      ? intern_add_string(causes, cause)
			      : intern_find(causes, cause, strlen(cause));

	if (id != INTERN_NONE)
		*array_at(counts, id) += count;
	free(cause);
}

static void add_frames(struct unnamed_leaves *leaves, const struct profile *profile)
{
	uint32_t count = intern_count(&profile->frames);
	AUTO_FREE uint64_t *uses = alloc_zeroed(count, sizeof(*uses));

	for (uint32_t id = 0; id < profile_stack_count(profile); id++) {
		struct stack stack = profile_stack(profile, id);

		for (size_t i = 0; i < stack.depth; i++)
			uses[stack.frames[i]] += stack.samples;
	}
	for (uint32_t id = 0; id < count; id++) {
		const struct frame *frame = profile_frame(profile, id);

		if (!uses[id] || !frame_kind_is_code(frame->kind))
			continue;
		leaves->frames += uses[id];
		if (frame->is_unnamed && is_in_library(profile_name(profile, frame->function)))
			count_cause(&leaves->frames_by_cause, &leaves->causes,
				    blame_library(profile, frame), uses[id]);
	}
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
		count_cause(&leaves->by_cause, &leaves->causes, blame(profile, &stack, frame),
			    stack.samples);
	}
	add_frames(leaves, profile);
}

static uint32_t find_largest(const cause_counts *counts)
{
	uint32_t largest = 0;

	for (uint32_t i = 1; i < counts->count; i++)
		if (counts->items[i] > counts->items[largest])
			largest = i;
	return largest;
}

static char *describe_frames(const struct unnamed_leaves *leaves)
{
	if (!leaves->frames_by_cause.count || leaves->samples < LEAST_SAMPLES)
		return NULL;

	uint32_t worst = find_largest(&leaves->frames_by_cause);
	uint64_t frames = leaves->frames_by_cause.items[worst];
	double share = percent(frames, leaves->frames);

	if (share < LEAST_FRAME_PERCENT || frames / LEAST_FRAMES_A_SAMPLE < leaves->samples)
		return NULL;
	return alloc_printf("%.1f%% of frames are unnamed ones in %s", share,
			    (const char *)intern_data(&leaves->causes, worst));
}

char *unnamed_leaves_describe(const struct unnamed_leaves *leaves)
{
	double share = percent(leaves->unnamed, leaves->samples);

	if (leaves->unnamed < LEAST_SAMPLES || share < LEAST_PERCENT || !leaves->by_cause.count)
		return describe_frames(leaves);

	uint32_t worst = find_largest(&leaves->by_cause);
	char *text = alloc_printf(
		"the running function is unnamed in %.1f%% of samples: %.1f%% are in %s", share,
		percent(leaves->by_cause.items[worst], leaves->samples),
		(const char *)intern_data(&leaves->causes, worst));

	for (uint32_t cause = 0; cause < leaves->by_cause.count; cause++) {
		share = percent(leaves->by_cause.items[cause], leaves->samples);
		if (cause == worst || share < LARGE_PERCENT)
			continue;

		AUTO_FREE char *before = text;

		text = alloc_printf("%s. Another %.1f%% are in %s", before, share,
				    (const char *)intern_data(&leaves->causes, cause));
	}
	return text;
}

char *unnamed_leaves_describe_profile(const struct profile *profile)
{
	CLEANUP(unnamed_leaves_deinit) struct unnamed_leaves leaves = { 0 };

	unnamed_leaves_add(&leaves, profile);
	return unnamed_leaves_describe(&leaves);
}
