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
#define UNDESCRIBED "code in %.100s that nothing describes; "
#define ASK_DOCTOR "check with jitprof doctor -p PID"

struct cause {
	enum cause_kind kind;
	char *text; /* NULL for CAUSE_NONE */
};

void unnamed_leaves_deinit(struct unnamed_leaves *leaves)
{
	intern_deinit(&leaves->causes);
	array_free(&leaves->counts);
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

/* Returns NULL unless a runtime's makers have a way to get the file's symbols. */
static const char *makers_symbols(const char *file)
{
	FOR_EACH_RUNTIME(runtime)
		if (text_starts_with_any(text_basename(file), runtime->stripped_files))
			return runtime->symbols_cure;
	return NULL;
}

/* A distribution builds its own runtimes, for which their makers have no symbols. */
static const char *source_of_symbols(const char *file)
{
	if (text_starts_with_any(file, LIST("/usr/lib", "/usr/bin/", "/usr/sbin/", "/lib/",
					    "/lib64/", "/bin/", "/sbin/")))
		return "install the distribution's debug package for it, or name its debuginfod "
		       "server: sudo DEBUGINFOD_URLS=URL jitprof ...";
	return makers_symbols(file)
		       ?: "install its debug symbols, or run a build that is not stripped";
}

/* `id` is as for blame_inlining(). */
static bool is_runtime_file(const char *file, const char *id)
{
	FOR_EACH_RUNTIME(runtime)
		if (runtime->sections && !strcmp(id, runtime->id) && !strstr(file, ".so"))
			return true;
	return runtime_detect_file(file);
}

/* An unnamed frame is called "[unknown]", or else by the name of its file, in brackets. */
static bool is_in_library(const char *place)
{
	/* Only .NET's log has the names of its precompiled code. */
	return place[0] == '[' && strlen(place) > strlen("[]") && !text_after(place, "[unknown") &&
	       !text_ends_with(place, ".dll]") && strcmp(place, "[vdso]") != 0;
}

static struct cause blame_library(const struct profile *profile, const struct frame *frame,
				  const char *id, bool has_language)
{
	const char *place = profile_name(profile, frame->function);
	AUTO_FREE char *file = frame->module
				       ? alloc_string(profile_name(profile, frame->module))
				       : alloc_printf("%.*s", (int)strlen(place) - 2, place + 1);
	bool is_runtime = is_runtime_file(file, id);

	/* Its symbols would name only the insides of the runtime. */
	if (is_runtime && !has_language)
		return (struct cause){ CAUSE_LANGUAGE,
				       alloc_printf(
					       "%.500s, and the functions that it runs have no "
					       "names; " ASK_DOCTOR,
					       file) };
	if (is_runtime && !makers_symbols(file))
		return (struct cause){ CAUSE_NONE };
	return (struct cause){ has_language ? CAUSE_BENEATH : CAUSE_PLAIN,
			       alloc_printf("%.500s, which lacks symbols; %s", file,
					    source_of_symbols(file)) };
}

static struct cause blame_generated_code(const char *id, bool has_language)
{
	FOR_EACH_RUNTIME(runtime)
		if (!has_language && !strcmp(id, runtime->id))
			return (struct cause){ CAUSE_LANGUAGE,
					       alloc_printf(UNDESCRIBED ASK_DOCTOR, id) };
	return (struct cause){ CAUSE_PLAIN,
			       alloc_printf(UNDESCRIBED "have its compiler write a perf map or a "
							"jitdump, and " ASK_DOCTOR,
					    id) };
}

static struct cause blame(const struct profile *profile, const struct frame *frame, const char *id,
			  bool has_language)
{
	const char *place = profile_name(profile, frame->function);
	char *text;

	if (!strcmp(place, "[vdso]"))
		text = alloc_string(
			"the kernel's vDSO, which mostly reads clocks; see its callers");
	else if (frame->kind == FRAME_INLINED)
		text = blame_inlining(id);
	else if (runtime_is_interpreter(place))
		text = alloc_string(
			"the interpreter, in functions that were not logged or had gone "
			"before they could be read; " ASK_DOCTOR);
	else if (is_in_library(place))
		return blame_library(profile, frame, id, has_language);
	else
		return blame_generated_code(id, has_language);
	return (struct cause){ CAUSE_PLAIN, text };
}

/* Takes over the cause's text. A new one is not counted if there are too many. */
static void count_cause(struct unnamed_leaves *leaves, struct cause cause, uint64_t samples,
			uint64_t frames)
{
	if (cause.kind == CAUSE_NONE)
		return;

	AUTO_FREE char *text = cause.text, *key = alloc_printf("%d%s", cause.kind, text);
	uint32_t id = intern_count(&leaves->causes) < MOST_CAUSES
			      ? intern_add_string(&leaves->causes, key)
			      : intern_find(&leaves->causes, key, strlen(key));

	if (id == INTERN_NONE)
		return;

	struct cause_counts *counts = array_at(&leaves->counts, id);

	counts->kind = cause.kind;
	counts->samples += samples;
	counts->frames += frames;
}

/* By the frame at their root, which is their process: whether any stack names a language's call. */
static bool *find_languages(const struct profile *profile)
{
	bool *has_language = alloc_zeroed(intern_count(&profile->frames) + 1, sizeof(bool));

	for (uint32_t id = 0; id < profile_stack_count(profile); id++) {
		struct stack stack = profile_stack(profile, id);

		for (size_t i = 0; i < stack.depth && !has_language[*stack.frames]; i++) {
			const struct frame *frame = profile_frame(profile, stack.frames[i]);

			has_language[*stack.frames] =
				frame->kind == FRAME_JIT && !frame->is_unnamed;
		}
	}
	return has_language;
}

static void add_frames(struct unnamed_leaves *leaves, const struct profile *profile,
		       const bool *has_language)
{
	uint32_t count = intern_count(&profile->frames);
	AUTO_FREE uint64_t *uses = alloc_zeroed(count, sizeof(*uses));
	AUTO_FREE const char **runtime_ids = alloc_zeroed(count, sizeof(*runtime_ids));

	for (uint32_t id = 0; id < profile_stack_count(profile); id++) {
		struct stack stack = profile_stack(profile, id);
		const char *runtime_id = runtime_of(profile, &stack);

		for (size_t i = 0; i < stack.depth; i++) {
			if (!frame_kind_is_code(profile_frame(profile, stack.frames[i])->kind))
				continue;
			leaves->frames += stack.samples;
			uses[stack.frames[i]] += has_language[*stack.frames] ? 0 : stack.samples;
			runtime_ids[stack.frames[i]] = runtime_id;
		}
	}
	for (uint32_t id = 0; id < count; id++) {
		const struct frame *frame = profile_frame(profile, id);

		if (uses[id] && frame->is_unnamed &&
		    is_in_library(profile_name(profile, frame->function)))
			count_cause(leaves, blame_library(profile, frame, runtime_ids[id], false),
				    0, uses[id]);
	}
}

void unnamed_leaves_add(struct unnamed_leaves *leaves, const struct profile *profile)
{
	AUTO_FREE bool *has_language = find_languages(profile);

	for (uint32_t id = 0; id < profile_stack_count(profile); id++) {
		struct stack stack = profile_stack(profile, id);
		const struct frame *frame = running_frame(profile, &stack);

		leaves->samples += stack.samples;
		if (frame && frame->is_unnamed && stack.samples)
			count_cause(leaves,
				    blame(profile, frame, runtime_of(profile, &stack),
					  has_language[*stack.frames]),
				    stack.samples, 0);
	}
	add_frames(leaves, profile, has_language);
}

static const char *text_of(const struct unnamed_leaves *leaves, uint32_t cause)
{
	return (const char *)intern_data(&leaves->causes, cause) + 1;
}

/* The sum and the worst of the causes whose kinds have a bit in a mask. */
struct tally {
	uint64_t total;
	uint64_t most;
	uint32_t worst;
};

static struct tally tally_causes(const struct unnamed_leaves *leaves, unsigned kinds,
				 bool by_frames)
{
	struct tally tally = { 0 };

	for (uint32_t i = 0; i < leaves->counts.count; i++) {
		const struct cause_counts *counts = &leaves->counts.items[i];
		uint64_t count = by_frames ? counts->frames : counts->samples;

		if (!(kinds & 1u << counts->kind))
			continue;
		tally.total += count;
		if (count > tally.most)
			tally = (struct tally){ tally.total, count, i };
	}
	return tally;
}

static char *describe_frames(const struct unnamed_leaves *leaves, unsigned kinds)
{
	struct tally tally = tally_causes(leaves, kinds, true);
	double share = percent(tally.most, leaves->frames);

	if (leaves->samples < LEAST_SAMPLES || share < LEAST_FRAME_PERCENT ||
	    tally.most / LEAST_FRAMES_A_SAMPLE < leaves->samples)
		return NULL;
	return alloc_printf("%.1f%% of frames are unnamed ones in %s", share,
			    text_of(leaves, tally.worst));
}

static char *describe_samples(const struct unnamed_leaves *leaves, unsigned kinds, const char *lead)
{
	struct tally tally = tally_causes(leaves, kinds, false);
	double share = percent(tally.total, leaves->samples);

	if (tally.total < LEAST_SAMPLES || share < LEAST_PERCENT)
		return NULL;

	char *text =
		alloc_printf("%s is unnamed in %.1f%% of samples: %.1f%% are in %s", lead, share,
			     percent(tally.most, leaves->samples), text_of(leaves, tally.worst));

	for (uint32_t cause = 0; cause < leaves->counts.count; cause++) {
		const struct cause_counts *counts = &leaves->counts.items[cause];

		share = percent(counts->samples, leaves->samples);
		if (cause == tally.worst || !(kinds & 1u << counts->kind) || share < LARGE_PERCENT)
			continue;

		AUTO_FREE char *before = text;

		text = alloc_printf("%s. Another %.1f%% are in %s", before, share,
				    text_of(leaves, cause));
	}
	return text;
}

char *unnamed_leaves_describe(const struct unnamed_leaves *leaves, bool is_explained)
{
	unsigned kinds = 1u << CAUSE_PLAIN | (is_explained ? 0 : 1u << CAUSE_LANGUAGE);
	char *text = describe_samples(leaves, kinds, "the running function");

	if (!text)
		text = describe_frames(leaves, kinds);
	return text
		       ?: describe_samples(leaves, 1u << CAUSE_BENEATH,
					   "the language's functions have names, but native code");
}

char *unnamed_leaves_describe_profile(const struct profile *profile, bool is_explained)
{
	CLEANUP(unnamed_leaves_deinit) struct unnamed_leaves leaves = { 0 };

	unnamed_leaves_add(&leaves, profile);
	return unnamed_leaves_describe(&leaves, is_explained);
}
