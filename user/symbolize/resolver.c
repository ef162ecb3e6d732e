#include "symbolize/resolver.h"

#include <stdio.h>

#include "base/log.h"
#include "vm/vm.h"

static void on_runtime(struct tracker_observer *observer, struct process *process,
		       const struct runtime *runtime)
{
	(void)runtime;
	labeller_meet(&CONTAINER_OF(observer, struct resolver, observer)->labeller, process);
}

static void on_release(struct tracker_observer *observer, struct process *process)
{
	labeller_forget(&CONTAINER_OF(observer, struct resolver, observer)->labeller, process);
}

void resolver_init(struct resolver *resolver, const struct resolver_options *options,
		   struct profile *profile, struct sampler *sampler)
{
	*resolver = (struct resolver){
		.observer = { .on_runtime = on_runtime, .on_release = on_release },
		.options = *options,
		.naming = { .profile = profile,
			    .generation = 1,
			    .sampler = sampler,
			    .style = options->name_style,
			    .with_lines = options->with_lines },
		.labeller = { .profile = profile,
			      .given = options->labels,
			      .given_count = options->label_count,
			      .service_key = options->service_key,
			      .with_states = options->with_states },
	};
}

void resolver_forget_names(struct resolver *resolver)
{
	frame_cache_deinit(&resolver->frame_cache);
	naming_deinit(&resolver->naming);
	literals_deinit(&resolver->literals);
	resolver->labeller.generation++;
}

void resolver_deinit(struct resolver *resolver)
{
	resolver_forget_names(resolver);
	labeller_deinit(&resolver->labeller);
	array_free(&resolver->physical.frames);
	array_free(&resolver->frames);
	array_free(&resolver->functions);
	array_free(&resolver->vm_frames);
}

static void walk(struct resolver *resolver, const struct sample *sample, struct process *process)
{
	if (process->vms && process->vms->context->clearings != resolver->clearings) {
		resolver->clearings = process->vms->context->clearings;
		frame_cache_deinit(&resolver->frame_cache);
	}
	unwind(sample, process, &resolver->frame_cache, resolver->options.max_depth,
	       &resolver->physical);
}

static bool is_in_unlogged_code(const struct sample *sample, struct process *process)
{
	return process->has_generated_code && !process_has_log(process) &&
	       sample->flags & SAMPLE_HAS_USER &&
	       !code_location_find(process, sample->registers[REG_PC], sample->time).module;
}

void resolver_observe(struct resolver *resolver, const struct sample *sample,
		      struct process *process)
{
	/* It will wait for a log that may never come. A walk now leaves its rules in the cache. */
	if (!process->vms && is_in_unlogged_code(sample, process))
		walk(resolver, sample, process);
}

static uint32_t add_marker(struct resolver *resolver, enum frame_kind kind, const char *text)
{
	struct frame_source frame = { .kind = kind,
				      .function = text,
				      .is_unnamed = frame_kind_is_call(kind) };

	return profile_add_frame(resolver->naming.profile, &frame);
}

/* Holds a place among the functions. */
static void add_unnamed(struct resolver *resolver, const struct physical_frame *physical,
			struct vm *vm, enum frame_kind kind, const char *text)
{
	*array_add(&resolver->functions) =
		(struct active_function){ physical, vm,
					  .call.frame = add_marker(resolver, kind, text) };
}

static void add_vm_frame(struct resolver *resolver, const struct physical_frame *physical,
			 struct vm *vm, struct vm_frame *frame, bool is_alone)
{
	const struct cached_pc *where = &physical->where;
	struct naming *naming = &resolver->naming;

	if (!frame->function) {
		add_unnamed(resolver, physical, vm, FRAME_NATIVE, "[unknown]");
		return;
	}
	if (frame->hides_inlined)
		add_unnamed(resolver, physical, vm, FRAME_INLINED, INLINED_NAME);

	/* Code that has gone since the sample is still in the log, which knows its tier. */
	uint32_t tier = where->is_in_jit_code && is_alone && !frame->owns_frame && !frame->code
				? naming_function_at(naming, where).call.tier
				: 0;
	/* Only a log has a name just as the runtime wrote it. */
	bool is_logged = where->is_in_jit_code && frame->owns_frame && naming->style == NAMES_RAW;

	if (tier)
		frame->tier = profile_name(naming->profile, tier);
	*array_add(&resolver->functions) = (struct active_function){
		physical,
		vm,
		frame->code,
		frame->offset,
		.call = is_logged ? naming_pc(naming, where) : naming_vm_frame(naming, vm, frame),
		.owns_code = frame->owns_frame || frame->code || is_alone,
	};
}

/* Keeps the functions from `first` on in their physical frame's entry. */
static void keep_expansion(struct resolver *resolver, size_t first)
{
	const struct active_function *functions = resolver->functions.items + first;
	size_t count = resolver->functions.count - first;
	struct expansion *kept = arena_take(&resolver->frame_cache.expansions,
					    sizeof(*kept) + count * sizeof(*kept->calls));

	*kept = (struct expansion){ functions[count - 1].offset, (uint16_t)count,
				    functions[count - 1].code };
	for (size_t i = 0; i < count; i++)
		kept->calls[i] = functions[i].call;
	functions->physical->where.entry->expansion = kept;
}

static void add_kept_expansion(struct resolver *resolver, const struct physical_frame *physical,
			       struct vm *vm)
{
	const struct cached_frame *entry = physical->where.entry;
	const struct expansion *kept = entry->expansion;
	struct active_function *next =
		array_reserve(&resolver->functions, resolver->functions.count + kept->count) +
		resolver->functions.count;

	for (size_t i = 0; i < kept->count; i++)
		*next++ = (struct active_function){ physical, vm, .call = kept->calls[i] };
	next[-1].owns_code = true;
	next[-1].code = kept->runs_code ? entry->code : NULL;
	next[-1].offset = kept->offset;
	resolver->functions.count += kept->count;
}

static void add_expansion(struct resolver *resolver, const struct physical_frame *physical,
			  struct vm *vm, const struct vm_expansion *expansion)
{
	size_t first = resolver->functions.count;

	for (size_t i = 0; i < expansion->count; i++)
		add_vm_frame(resolver, physical, vm, &expansion->frames[i], expansion->count == 1);
	if (expansion->lasts && !expansion->is_cut && expansion->count &&
	    expansion->count <= VM_FRAMES_MAX)
		keep_expansion(resolver, first);
}

/* Adds about `room` functions at most. Returns whether the stack goes on beyond the frame. */
static bool add_frame(struct resolver *resolver, const struct physical_frame *physical,
		      struct vm *vm, size_t room)
{
	for (; vm; vm = vm->next) {
		struct vm_expansion expansion = { .frames = resolver->vm_frames.items,
						  .room = MAX(room, VM_FRAMES_MAX) };
		enum vm_answer answer = vm_expand(vm, physical, &expansion);

		if (answer == VM_AS_BEFORE)
			add_kept_expansion(resolver, physical, vm);
		else if (answer == VM_EXPANDED)
			add_expansion(resolver, physical, vm, &expansion);
		if (answer != VM_NOT_MINE)
			return !expansion.is_cut;
	}
	*array_add(&resolver->functions) = (struct active_function){
		physical, .call = naming_pc(&resolver->naming, &physical->where), .owns_code = true
	};
	return true;
}

/* `last` is the last physical frame that was added. Returns whether the stack is then whole. */
static bool add_rest(struct resolver *resolver, const struct physical_frame *last, struct vm *vm)
{
	size_t limit = resolver->options.max_depth;

	for (; vm && resolver->functions.count + 1 < limit; vm = vm->next) {
		struct vm_expansion rest = { .frames = resolver->vm_frames.items,
					     .room = limit - resolver->functions.count - 1 };

		vm_merge_add_rest(&vm->merge, &rest);
		if (!rest.count)
			continue;
		add_unnamed(resolver, last, vm, FRAME_NATIVE, "[native frames omitted]");
		add_expansion(resolver, last, vm, &rest);
		/* Nothing says where any other language's outer calls lie among these. */
		return !rest.is_cut && !vm->process->vms->next;
	}
	return false;
}

static void add_suspended(struct resolver *resolver, struct vm *vm, const struct vm_frame *calls,
			  size_t count)
{
	for (const struct vm_frame *call = calls; count; call++, count--) {
		if (call->function)
			*array_add(&resolver->functions) = (struct active_function){
				NULL,
				vm,
				call->code,
				call->offset,
				naming_vm_frame(&resolver->naming, vm, call),
				call->code
			};
		else
			add_unnamed(resolver, NULL, vm, FRAME_NATIVE, "[unknown]");
	}
}

/* Returns whether they reach the root. */
static bool add_functions(struct resolver *resolver, const struct sample *sample,
			  struct process *process)
{
	const struct physical_stack *stack = &resolver->physical;
	size_t limit = resolver->options.max_depth, done = 0;
	bool goes_on = true;

	if (sample->flags & SAMPLE_IS_32_BIT)
		log_once(&process->warned_32_bit,
			 "process %d is 32-bit: you get its running functions and kernel "
			 "frames, but no callers",
			 process->proc.pid);
	walk(resolver, sample, process);
	for (struct vm *vm = process->vms; vm; vm = vm->next) {
		array_reserve(&resolver->vm_frames, limit + VM_FRAMES_MAX);
		vm_begin(vm, sample, stack);
		stack = vm->merge.stack;
	}
	while (goes_on && done < stack->frames.count && resolver->functions.count < limit)
		goes_on = add_frame(resolver, &stack->frames.items[done++], process->vms,
				    limit - resolver->functions.count);
	literals_name(&resolver->literals, &resolver->naming, process, resolver->functions.items,
		      resolver->functions.count);
	goes_on &= done == stack->frames.count;
	for (struct vm *vm = process->vms; vm && goes_on; vm = vm->next)
		if (stack == vm->merge.stack && vm->merge.awaiters.count)
			add_suspended(resolver, vm, vm->merge.awaiters.items,
				      vm->merge.awaiters.count);
	return (stack->is_whole && goes_on) ||
	       add_rest(resolver, &stack->frames.items[done - 1], process->vms);
}

/* Adds the kernel's frames, and then any state. */
static void add_leaf_frames(struct resolver *resolver, const struct sample *sample)
{
	static const char *const states[SAMPLE_KINDS] = { STATE_NAMES };
	const struct sample_section *section = sample_section(sample, SECTION_KERNEL_FRAMES);
	const uint64_t *addresses = (const void *)section->bytes;
	char name[32];

	for (size_t i = section->size / sizeof(*addresses); i-- > 0;)
		*array_add(&resolver->frames) = naming_kernel_frame(
			&resolver->naming, addresses[i] - (i > 0), sample->time);
	if (sample->kind == SAMPLE_ON_CPU)
		return;
	snprintf(name, sizeof(name), "[%s]", states[sample->kind]);
	*array_add(&resolver->frames) = add_marker(resolver, FRAME_STATE, name);
}

static struct resolved_sample begin_resolved(const struct sample *sample)
{
	return (struct resolved_sample){
		.time = sample->time,
		.ticks = sample->weight,
		.weight = sample->weight,
		.kind = sample->kind,
		.pid = sample->pid,
		.tid = sample->tid,
		.is_repeat = sample->flags & SAMPLE_IS_REPEAT,
	};
}

/* Puts the functions between the frames of the root and those of the leaf. */
static struct resolved_sample finish_resolved(struct resolver *resolver,
					      const struct sample *sample, struct process *process,
					      bool is_whole)
{
	struct resolved_sample resolved = begin_resolved(sample);
	struct process_labels labels = labeller_find(&resolver->labeller, process, sample);
	char thread[32];

	resolver->frames.count = 0;
	*array_add(&resolver->frames) = labels.frame;
	if (resolver->options.by_thread) {
		snprintf(thread, sizeof(thread), THREAD_NAME_FORMAT, sample->thread_name,
			 sample->tid);
		*array_add(&resolver->frames) = add_marker(resolver, FRAME_THREAD, thread);
	}
	if (!is_whole)
		*array_add(&resolver->frames) =
			add_marker(resolver, FRAME_TRUNCATED, TRUNCATED_NAME);

	size_t user_depth = resolver->frames.count + resolver->functions.count;
	uint32_t *frames = array_reserve(&resolver->frames, user_depth);

	for (size_t i = 0; i < resolver->functions.count; i++)
		frames[user_depth - 1 - i] = resolver->functions.items[i].call.frame;
	resolver->frames.count = user_depth;
	add_leaf_frames(resolver, sample);

	memcpy(resolved.thread_name, sample->thread_name, sizeof(resolved.thread_name));
	resolved.is_whole = is_whole;
	resolved.labels = labels.set;
	resolved.frames = resolver->frames.items;
	resolved.depth = resolver->frames.count;
	resolved.kernel_depth = resolved.depth - user_depth;
	resolved.functions = resolver->functions.items;
	resolved.function_count = resolver->functions.count;
	return resolved;
}

struct resolved_sample resolver_resolve(struct resolver *resolver, const struct sample *sample,
					struct process *process)
{
	bool has_user = sample->flags & SAMPLE_HAS_USER;

	if (sample->flags & SAMPLE_IS_REPEAT)
		return begin_resolved(sample);
	resolver->functions.count = 0;

	struct resolved_sample resolved = finish_resolved(
		resolver, sample, process, !has_user || add_functions(resolver, sample, process));

	for (const struct vm *vm = process->vms; vm && has_user; vm = vm->next)
		resolved.is_in_task |= vm->merge.is_in_task;
	return resolved;
}

struct resolved_sample resolver_resolve_task(struct resolver *resolver, const struct sample *header,
					     struct vm *vm, const struct vm_frame *calls,
					     size_t count, bool is_whole)
{
	size_t kept = MIN(count, resolver->options.max_depth);

	resolver->functions.count = 0;
	add_suspended(resolver, vm, calls, kept);
	return finish_resolved(resolver, header, vm->process, is_whole && kept == count);
}
