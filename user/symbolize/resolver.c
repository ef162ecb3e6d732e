#include "symbolize/resolver.h"

#include <stdio.h>

#include "base/log.h"

static void on_runtime(struct tracker_observer *observer, struct process *process,
		       const struct runtime *runtime)
{
	(void)runtime;
	labeller_meet(&CONTAINER_OF(observer, struct resolver, observer)->labeller, process);
}

static void on_release(struct tracker_observer *observer, struct process *process, bool is_pid_free)
{
	struct resolver *resolver = CONTAINER_OF(observer, struct resolver, observer);

	(void)is_pid_free;
	labeller_forget(&resolver->labeller, process);
	idmap_remove(&resolver->warned_32_bit, process->serial);
}

void resolver_init(struct resolver *resolver, const struct resolver_options *options,
		   struct sampler *sampler)
{
	*resolver = (struct resolver){
		.observer = { .on_runtime = on_runtime, .on_release = on_release },
		.options = *options,
		.naming = { .names = &resolver->names.entries,
			    .sampler = sampler,
			    .style = options->name_style,
			    .with_lines = options->with_lines },
		.labeller = { .names = &resolver->names,
			      .given = options->labels,
			      .given_count = options->label_count,
			      .service_key = options->service_key,
			      .with_states = options->with_states },
	};
	name_table_init(&resolver->names);
}

void resolver_deinit(struct resolver *resolver)
{
	pc_cache_deinit(&resolver->pc_cache);
	last_walks_deinit(&resolver->last_walks);
	name_table_deinit(&resolver->names);
	naming_deinit(&resolver->naming);
	literals_deinit(&resolver->literals);
	labeller_deinit(&resolver->labeller);
	idmap_deinit(&resolver->warned_32_bit);
	array_free(&resolver->physical.frames);
	array_free(&resolver->frames);
	array_free(&resolver->functions);
	array_free(&resolver->vm_codes);
	array_free(&resolver->vm_frames);
}

static void walk(struct resolver *resolver, const struct sample *sample, struct process *process)
{
	unwind(sample, process, &resolver->pc_cache, &resolver->last_walks,
	       resolver->options.max_depth, &resolver->physical);
}

static bool is_in_unlogged_code(const struct sample *sample, struct process *process)
{
	return process->has_generated_code && !process_has_log(process) &&
	       sample->flags & SAMPLE_HAS_USER &&
	       !code_location_find(process, sample->registers[REG_PC], sample->time).module;
}

void resolver_observe(struct resolver *resolver, const struct sample *sample,
		      struct process *process, struct vm *vm)
{
	if (vm)
		vm->reader->observe(vm, sample);
	/* It will wait for a log that may never come. A walk now leaves its rules in the cache. */
	else if (is_in_unlogged_code(sample, process))
		walk(resolver, sample, process);
}

/* Frames are added from the leaf. */

static void add_marker(struct resolver *resolver, enum frame_kind kind, const char *text)
{
	struct frame_source frame = { .kind = kind, .function = text };

	*array_add(&resolver->frames) = profile_add_frame(&resolver->names.entries, &frame);
}

static void add_kernel_frames(struct resolver *resolver, const struct sample *sample)
{
	const struct sample_section *section = sample_section(sample, SECTION_KERNEL_FRAMES);
	const uint64_t *addresses = (const void *)section->bytes;

	for (size_t i = 0; i < section->size / sizeof(*addresses); i++)
		*array_add(&resolver->frames) = naming_kernel_frame(
			&resolver->naming, addresses[i] - (i > 0), sample->time);
}

static struct active_function *add_function(struct resolver *resolver,
					    const struct physical_frame *physical,
					    struct named_code code)
{
	struct active_function *function = array_add(&resolver->functions);

	*array_add(&resolver->frames) = code.frame;
	*function = (struct active_function){ .physical = physical,
					      .name = code.name,
					      .owns_code = true };
	return function;
}

/* Holds a place among the functions. */
static void add_unnamed(struct resolver *resolver, const struct physical_frame *physical,
			enum frame_kind kind, const char *text)
{
	struct frame_source frame = { .kind = kind, .function = text, .is_unnamed = true };

	*array_add(&resolver->frames) = profile_add_frame(&resolver->names.entries, &frame);
	*array_add(&resolver->functions) =
		(struct active_function){ .physical = physical, .is_from_vm = true };
}

static void add_expansion(struct resolver *resolver, const struct process *process, size_t index,
			  const struct vm_expansion *expansion)
{
	const struct physical_frame *physical = &resolver->physical.frames.items[index];

	for (size_t i = 0; i < expansion->count; i++) {
		const struct vm_frame *frame = &expansion->frames[i];

		if (!frame->name) {
			add_unnamed(resolver, physical, FRAME_NATIVE, "[unknown]");
			continue;
		}
		if (frame->hides_inlined)
			add_unnamed(resolver, physical, FRAME_INLINED, INLINED_NAME);

		bool owns_code = i + 1 == expansion->code_frames;
		/* Only a log has a name just as the runtime wrote it. */
		bool is_logged = owns_code && !expansion->code.is_bytecode &&
				 physical->where.is_in_jit_code &&
				 resolver->options.name_style == NAMES_RAW;
		struct active_function *function = add_function(
			resolver, physical,
			is_logged ? naming_pc(&resolver->naming, &physical->where)
				  : naming_vm_frame(&resolver->naming, process, frame));

		function->is_from_vm = true;
		function->owns_code = owns_code || frame->code || expansion->count == 1;
		function->code = frame->code;
		if (owns_code) {
			resolver->vm_codes.items[index] = expansion->code;
			function->code = &resolver->vm_codes.items[index];
		}
	}
}

/* Fails if the frame is not the VM's. */
static bool add_vm_frames(struct resolver *resolver, const struct process *process, struct vm *vm,
			  size_t index, size_t room, bool *is_cut)
{
	const struct physical_frame *physical = &resolver->physical.frames.items[index];
	struct vm_expansion expansion = { .frames = resolver->vm_frames.items,
					  .room = MAX(room, VM_FRAMES_MAX) };

	if (!vm->reader->expand(vm, physical, &expansion))
		return false;
	*is_cut = expansion.is_cut;
	/* Code that has gone since the sample is still in the log, which knows its tier. */
	if (expansion.count == 1 && !expansion.code_frames && physical->where.is_in_jit_code) {
		uint32_t tier = naming_pc(&resolver->naming, &physical->where).name.tier;

		if (tier)
			expansion.frames->tier = profile_name(&resolver->names.entries, tier);
	}
	add_expansion(resolver, process, index, &expansion);
	return true;
}

/* `last` is the last physical frame that was added. Returns whether the stack is then whole. */
static bool add_vm_rest(struct resolver *resolver, const struct process *process, struct vm *vm,
			size_t last, size_t limit)
{
	if (!vm || !vm->reader->expand_rest || resolver->frames.count + 1 >= limit)
		return false;

	struct vm_expansion rest = { .frames = resolver->vm_frames.items,
				     .room = limit - resolver->frames.count - 1 };

	vm->reader->expand_rest(vm, &rest);
	if (!rest.count)
		return false;
	add_unnamed(resolver, &resolver->physical.frames.items[last], FRAME_NATIVE,
		    "[native frames omitted]");
	add_expansion(resolver, process, last, &rest);
	return !rest.is_cut;
}

static void warn_of_32_bit(struct resolver *resolver, struct process *process)
{
	if (idmap_get(&resolver->warned_32_bit, process->serial))
		return;
	idmap_set(&resolver->warned_32_bit, process->serial, process);
	log_line("process %d is 32-bit: you get its running functions and kernel frames, but no "
		 "callers",
		 process->proc.pid);
}

static void add_user_frames(struct resolver *resolver, const struct sample *sample,
			    struct process *process, struct vm *vm)
{
	const struct physical_stack *stack = &resolver->physical;
	size_t limit = resolver->frames.count + resolver->options.max_depth, done;
	bool is_cut = false;

	if (sample->flags & SAMPLE_IS_32_BIT)
		warn_of_32_bit(resolver, process);
	walk(resolver, sample, process);
	if (vm) {
		array_reserve(&resolver->vm_codes, stack->frames.count);
		array_reserve(&resolver->vm_frames, resolver->options.max_depth + VM_FRAMES_MAX);
		vm->reader->begin(vm, sample, stack);
	}
	for (done = 0; done < stack->frames.count && resolver->frames.count < limit && !is_cut;
	     done++) {
		const struct physical_frame *frame = &stack->frames.items[done];

		if (!vm || !add_vm_frames(resolver, process, vm, done,
					  limit - resolver->frames.count, &is_cut))
			add_function(resolver, frame, naming_pc(&resolver->naming, &frame->where));
	}
	if (stack->is_whole && !is_cut && done == stack->frames.count)
		return;
	if (!add_vm_rest(resolver, process, vm, done - 1, limit))
		add_marker(resolver, FRAME_TRUNCATED, TRUNCATED_NAME);
}

static void add_state(struct resolver *resolver, enum sample_kind kind)
{
	static const char *const states[SAMPLE_KINDS] = { STATE_NAMES };
	char name[32];

	snprintf(name, sizeof(name), "[%s]", states[kind]);
	add_marker(resolver, FRAME_STATE, name);
}

struct resolved_sample resolver_resolve(struct resolver *resolver, const struct sample *sample,
					struct process *process, struct vm *vm)
{
	struct resolved_sample resolved = {
		.time = sample->time,
		.weight = sample->weight,
		.kind = sample->kind,
		.pid = sample->pid,
		.tid = sample->tid,
		.is_repeat = sample->flags & SAMPLE_IS_REPEAT,
		.names = &resolver->names,
	};

	if (resolved.is_repeat)
		return resolved;
	if (name_table_trim(&resolver->names, sample->time)) {
		naming_deinit(&resolver->naming);
		literals_deinit(&resolver->literals);
	}

	struct process_labels labels = labeller_find(&resolver->labeller, process, sample);
	char thread[32];

	resolver->frames.count = resolver->functions.count = 0;
	if (sample->kind != SAMPLE_ON_CPU)
		add_state(resolver, sample->kind);
	add_kernel_frames(resolver, sample);
	resolved.kernel_depth = resolver->frames.count;
	if (sample->flags & SAMPLE_HAS_USER)
		add_user_frames(resolver, sample, process, vm);
	literals_name(&resolver->literals, &(struct literal_search){
						   .naming = &resolver->naming,
						   .process = process,
						   .vm = vm,
						   .functions = resolver->functions.items,
						   .frames = resolver->frames.items,
						   .first_frame = resolved.kernel_depth,
						   .count = resolver->functions.count,
					   });
	if (resolver->options.by_thread) {
		snprintf(thread, sizeof(thread), THREAD_NAME_FORMAT, sample->thread_name,
			 sample->tid);
		add_marker(resolver, FRAME_THREAD, thread);
	}
	*array_add(&resolver->frames) = labels.frame;
	stack_reverse(resolver->frames.items, resolver->frames.count);
	memcpy(resolved.thread_name, sample->thread_name, sizeof(resolved.thread_name));
	resolved.labels = labels.set;
	resolved.frames = resolver->frames.items;
	resolved.depth = resolver->frames.count;
	resolved.functions = resolver->functions.items;
	resolved.function_count = resolver->functions.count;
	resolved.vm = vm;
	return resolved;
}
