/* Starting on a sample: what BPF captured, and where its thread's builtins are. */
#include "runtimes/v8/process.h"
#include "runtimes/v8/script_list.h"

/* A search for the list of scripts takes a thousand reads, and fails only if that is moving. */
#define SEARCH_PAUSE (50 * MILLISECOND)

const struct v8_frame *v8_find_captured(const struct v8_process *v8, uint64_t fp)
{
	size_t before = COUNT_LEADING(v8->captured_count, i, v8->captured[i].fp < fp);

	return before < v8->captured_count && v8->captured[before].fp == fp ? &v8->captured[before]
									    : NULL;
}

const struct v8_builtin *v8_find_builtin(const struct v8_process *v8, const struct cached_pc *where,
					 uint64_t *start)
{
	uint64_t offset = where->address - v8->builtins;
	const struct v8_builtin *builtin =
		v8->builtins ? v8_build_builtin(v8->build, offset) : NULL;

	if (!builtin && where->is_in_module && v8->build->code_address &&
	    !cached_pc_file_rule(where)) {
		struct code_location location = cached_pc_location(where);

		offset = location.module_address - v8->build->code_address;
		if (location.module == v8->vm.module)
			builtin = v8_build_builtin(v8->build, offset);
	}
	if (builtin)
		*start = where->address - (offset - builtin->offset);
	return builtin;
}

/* The outermost frame in V8's file shows where it was loaded. A copy of the builtins would not. */
static bool find_image(struct v8_process *v8, const struct physical_stack *stack,
		       struct v8_image *image)
{
	for (size_t i = stack->frames.count; stack->is_whole && i-- > 0;) {
		struct code_location location = cached_pc_location(&stack->frames.items[i].where);

		*image = (struct v8_image){ .module = location.module,
					    .memory = &v8->heap.memory,
					    .bias = location.address - location.module_address };
		if (location.module == v8->vm.module)
			return true;
	}
	return false;
}

static void learn_builtins(struct v8_process *v8, const struct physical_stack *stack,
			   struct v8_thread *thread)
{
	struct v8_image image = { .module = v8->vm.module, .memory = &v8->heap.memory };
	struct v8_build *build = v8->build;

	if (!build->sought_names && !find_image(v8, stack, &image))
		return;
	thread->sought_builtins = true;
	thread->builtins = v8_build_find_copy(build, &image, thread->root);
	if (!thread->builtins || build->code_address)
		return;

	struct code_location copy =
		code_location_find(v8->process, thread->builtins, v8->sample->time);

	if (copy.module == v8->vm.module)
		build->code_address = copy.module_address;
	else
		v8_build_find_original(build, &image, thread->builtins);
}

static void learn_isolate(struct v8_process *v8, const struct physical_stack *stack,
			  struct v8_thread *thread, uint64_t root)
{
	if (thread->tid != v8->sample->tid || thread->root != root)
		*thread = (struct v8_thread){ .tid = v8->sample->tid, .root = root };
	if (!thread->sought_builtins)
		learn_builtins(v8, stack, thread);
	if (v8->functions.script_list || v8->sample->time < v8->next_list_search)
		return;
	v8->functions.script_list = v8_script_list_find(&v8->heap, root, v8->build->script_list);
	v8->build->script_list = v8->functions.script_list ?: v8->build->script_list;
	v8->next_list_search = v8->sample->time + SEARCH_PAUSE;
}

static bool is_javascript(struct v8_process *v8, uint64_t fp, bool is_captured)
{
	if (is_captured)
		return v8_find_captured(v8, fp);
	return v8_is_pointer(v8_stack_word(v8, fp - V8_FRAME_CONTEXT) |
			     v8_stack_word(v8, fp - V8_FRAME_FUNCTION));
}

/*
 * Returns what the root register held in the innermost stretch of V8's own frames that has some
 * JavaScript in it, or 0. C++ has frames that look the same, but only it has unwind tables.
 */
static uint64_t find_root(struct v8_process *v8, const struct physical_stack *stack,
			  bool is_captured)
{
	uint64_t root = 0;

	for (size_t i = 0; (v8->captured_count || !is_captured) && i < stack->frames.count; i++) {
		const struct physical_frame *frame = &stack->frames.items[i];

		if (cached_pc_file_rule(&frame->where)) {
			root = 0;
			continue;
		}
		root = root ? root : frame->vm_register;
		if (frame->fp && is_javascript(v8, frame->fp, is_captured))
			return root;
	}
	return 0;
}

void v8_begin(struct vm *vm, const struct sample *sample, const struct physical_stack *stack)
{
	const struct sample_section *section = sample_section(sample, V8_FRAMES);
	struct v8_process *v8 = CONTAINER_OF(vm, struct v8_process, vm);
	struct v8_thread *thread = v8_thread_entry(&v8->functions, sample->tid);
	const struct vm_options *options = &v8->context->options;

	v8->sample = sample;
	v8->captured = (const void *)section->bytes;
	v8->captured_count = section->size / sizeof(*v8->captured);
	stack_copy_init(&v8->stack, sample);
	vm_memory_renew(&v8->heap.memory);

	bool is_captured = section->tag == V8_FRAMES;
	uint64_t root = find_root(v8, stack, is_captured);

	if (root)
		learn_isolate(v8, stack, thread, root);
	if (!is_captured)
		v8_capture_late(v8, stack);
	v8->builtins = thread->tid == sample->tid ? thread->builtins : 0;
	if (options->with_lines || options->with_code)
		v8->codes.sizes = v8_build_bytecode_sizes(v8->build, vm->module);
}
