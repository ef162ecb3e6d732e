/* Starting on a sample: what BPF captured, and where its thread's builtins are. */
#include "runtimes/v8/process.h"
#include "runtimes/v8/running_task.h"
#include "runtimes/v8/script_list.h"
#include "runtimes/v8/tasks.h"

/* A search for the list of scripts takes a thousand reads, and fails only if that is moving. */
#define SEARCH_PAUSE (50 * MILLISECOND)
#define ROOT_SEARCH_PAUSE (200 * MILLISECOND)

/* Frames are mostly asked about in order. */
const struct v8_frame *v8_find_captured(struct v8_process *v8, uint64_t fp)
{
	size_t i = v8->last_captured;

	while (i && v8->captured[i - 1].fp >= fp)
		i--;
	while (i < v8->captured_count && v8->captured[i].fp < fp)
		i++;
	v8->last_captured = i;
	return i < v8->captured_count && v8->captured[i].fp == fp ? &v8->captured[i] : NULL;
}

/* How far the address is from the first builtin, in the thread's copy or in the file. */
static uint64_t find_builtin_offset(const struct v8_process *v8, const struct cached_pc *where)
{
	const struct v8_build *build = v8->build;

	if (v8->builtins && where->address - v8->builtins < v8_build_builtins_size(build))
		return where->address - v8->builtins;
	if (!where->is_in_module || !build->code_address || cached_pc_file_rule(where))
		return UINT64_MAX;

	struct code_location location = cached_pc_location(where);

	return location.module == v8->vm.module ? location.module_address - build->code_address
						: UINT64_MAX;
}

static struct v8_builtin_code *add_builtin(struct v8_process *v8, const struct v8_builtin *builtin)
{
	struct vm_cache *cache = &v8->vm.build->cache;
	struct v8_builtin_code code = {
		vm_code_make(&v8->vm, VM_MACHINE_CODE, 0, builtin[1].offset - builtin->offset),
		builtin->offset,
		builtin->is_interpreter_entry,
		builtin->is_handler,
		{ .name = builtin->name, .role = ROLE_RUNTIME },
	};

	return vm_cache_find(cache, V8_BUILTIN_KEY, &code.offset, sizeof(code.offset))
		       ?: vm_cache_add(cache, V8_BUILTIN_KEY, &code.offset, sizeof(code.offset),
				       &code, sizeof(code));
}

struct v8_builtin_code *v8_find_builtin(struct v8_process *v8, const struct cached_pc *where,
					uint32_t *offset)
{
	uint64_t from_first = find_builtin_offset(v8, where);

	if (from_first >= v8_build_builtins_size(v8->build))
		return NULL;

	struct vm_code *cached = vm_cached_code(&v8->vm, where);
	struct v8_builtin_code *builtin =
		cached && cached->kind == V8_CODE_BUILTIN
			? CONTAINER_OF(cached, struct v8_builtin_code, code)
			: NULL;

	if (!builtin || from_first - builtin->offset >= builtin->code.size) {
		builtin = add_builtin(v8, v8_build_builtin(v8->build, from_first));
		/* The copy may seem to be in another file, whose entry outlives this build. */
		if (!where->is_in_module || cached_pc_location(where).module == v8->vm.module)
			cached_pc_set_code(where, &builtin->code);
	}
	*offset = (uint32_t)from_first - builtin->offset;
	return builtin;
}

/* The outermost frame in V8's file shows where it was loaded. A copy of the builtins would not. */
static bool find_image(struct v8_process *v8, const struct physical_stack *stack,
		       struct v8_image *image)
{
	for (size_t i = stack->frames.count; stack->is_whole && i-- > 0;) {
		struct code_location location = cached_pc_location(&stack->frames.items[i].where);

		*image = (struct v8_image){ .module = location.module,
					    .memory = v8->heap.memory,
					    .bias = location.address - location.module_address };
		if (location.module == v8->vm.module)
			return true;
	}
	return false;
}

static void learn_builtins(struct v8_process *v8, const struct physical_stack *stack,
			   struct v8_thread *thread)
{
	struct v8_image image = { .module = v8->vm.module, .memory = v8->heap.memory };
	struct v8_build *build = v8->build;

	if (!build->sought_names && !find_image(v8, stack, &image))
		return;
	thread->sought_builtins = true;
	thread->builtins = v8_build_find_copy(build, &image, thread->root);
	if (!thread->builtins || build->code_address)
		return;

	struct code_location copy =
		code_location_find(v8->vm.process, thread->builtins, v8->sample->time);

	if (copy.module == v8->vm.module)
		build->code_address = copy.module_address;
	else
		v8_build_find_original(build, &image, thread->builtins);
}

static void learn_isolate(struct v8_process *v8, const struct physical_stack *stack, uint64_t root)
{
	struct v8_scripts *scripts = &v8->scripts;

	v8_enter_thread(v8, (struct v8_thread){ .tid = v8->sample->tid,
						.met = v8->sample->time,
						.cgroup = v8->sample->cgroup,
						.root = root });
	if (!scripts->thread->sought_builtins)
		learn_builtins(v8, stack, scripts->thread);
	if (scripts->list || v8->sample->time < v8->next_list_search)
		return;
	scripts->list = v8_script_list_find(&v8->heap, root, v8->build->script_list);
	v8->build->script_list = scripts->list ?: v8->build->script_list;
	v8->next_list_search = v8->sample->time + SEARCH_PAUSE;
}

static bool is_javascript(struct v8_process *v8, uint64_t fp, bool is_captured)
{
	if (is_captured)
		return v8_find_captured(v8, fp);
	return v8_is_pointer(stack_copy_word(&v8->stack, fp - V8_FRAME_CONTEXT) |
			     stack_copy_word(&v8->stack, fp - V8_FRAME_FUNCTION));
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

/* A handler may have a frame of its own, or may have left the interpreter's pointer in place. */
static uint64_t find_running_frame(struct v8_process *v8, const struct physical_stack *stack)
{
	const struct physical_frame *frames = stack->frames.items;
	uint32_t offset;
	const struct v8_builtin_code *leaf =
		stack->frames.count ? v8_find_builtin(v8, &frames->where, &offset) : NULL;

	if (!leaf || !leaf->is_handler)
		return 0;
	return stack->frames.count == 1 || v8_find_captured(v8, frames->fp) ? frames->fp
									    : frames[1].fp;
}

/* An idle event loop has no frame of the language's to show its isolate by. */
static uint64_t find_idle_root(struct v8_process *v8)
{
	const struct sample *sample = v8->sample;
	struct vm_cache *cache = &v8->vm.cache;

	if (sample->kind != SAMPLE_SLEEPING || (v8->scripts.thread && v8->scripts.list))
		return 0;

	uint64_t *next =
		vm_cache_find(cache, V8_SEARCH_KEY, &sample->tid, sizeof(sample->tid))
			?: vm_cache_add(cache, V8_SEARCH_KEY, &sample->tid, sizeof(sample->tid),
					&(uint64_t){ 0 }, sizeof(*next));

	if (sample->time < *next)
		return 0;
	*next = sample->time + ROOT_SEARCH_PAUSE;
	return v8_isolate_find_root(&v8->heap, sample);
}

static void begin_tasks(struct v8_process *v8, const struct physical_stack *stack, uint64_t root)
{
	struct v8_thread *thread = v8->scripts.thread;

	if (thread)
		thread->busy_since = !root && v8->sample->kind == SAMPLE_SLEEPING
					     ? 0
					     : thread->busy_since ?: v8->sample->time;
	v8->vm.merge.is_in_task = root;
	if (!root && (root = find_idle_root(v8)))
		learn_isolate(v8, stack, root);
	if (root)
		v8_tasks_meet(v8);
	v8_running_task_begin(v8);
}

void v8_begin(struct vm *vm, const struct sample *sample, const struct physical_stack *stack)
{
	const struct sample_section *section = sample_section(sample, V8_FRAMES);
	struct v8_process *v8 = CONTAINER_OF(vm, struct v8_process, vm);

	v8->sample = sample;
	v8->captured = (const void *)section->bytes;
	v8->captured_count = section->size / sizeof(*v8->captured);
	v8->last_captured = 0;
	v8->codes.began = clock_now(vm->context->clock);
	v8->scripts.thread =
		vm_cache_find(&vm->cache, V8_THREAD_KEY, &sample->tid, sizeof(sample->tid));
	stack_copy_init(&v8->stack, sample);
	vm_memory_renew(&vm->memory);

	bool is_captured = section->tag == V8_FRAMES;
	uint64_t root = find_root(v8, stack, is_captured);

	if (root)
		learn_isolate(v8, stack, root);
	if (!is_captured)
		v8_capture_late(v8, stack);
	v8->builtins = v8->scripts.thread ? v8->scripts.thread->builtins : 0;
	if (vm_wants_lines(vm)) {
		v8->codes.sizes = v8_build_bytecode_sizes(v8->build, vm->module);
		v8->running_fp = find_running_frame(v8, stack);
	}
	if (vm->context->options.with_tasks)
		begin_tasks(v8, stack, root);
}
