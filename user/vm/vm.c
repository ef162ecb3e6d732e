#include "vm/vm.h"

#define MOST_FOR_PROCESS (64 * MIB)
#define MOST_FOR_BUILD (64 * MIB)
#define MOST_IN_ALL (256 * MIB)
/* Enough for some 200,000 tasks. The cost of looks is bounded by their pace. */
#define LOOK_ALLOWANCE (1024 * MIB)
/* What the table of a cache adds to each item. */
#define ITEM_OVERHEAD 48

/* Returns whether the cache is over its own limit, or over its share when all of them are. */
static bool charge(struct vm_context *context, struct vm_cache *cache, size_t limit)
{
	size_t bytes = cache->arena.bytes + cache->items.count * ITEM_OVERHEAD;

	context->bytes += bytes - cache->charged;
	context->caches += !!bytes - !!cache->charged;
	cache->charged = bytes;
	return bytes > limit ||
	       (context->bytes > MOST_IN_ALL && bytes * context->caches > MOST_IN_ALL);
}

static void clear_build(struct vm_build *build)
{
	vm_cache_deinit(&build->cache);
	charge(build->context, &build->cache, 0);
	build->context->clearings++;
}

static void destroy_build(struct module_note *note)
{
	struct vm_build *build = CONTAINER_OF(note, struct vm_build, note);

	if (build->runtime->reader->deinit_build)
		build->runtime->reader->deinit_build(build);
	clear_build(build);
	array_free(&build->vms);
	free(build);
}

enum vm_presence vm_build_create(const struct runtime *runtime, struct module *module,
				 struct vm_context *context, struct error *error)
{
	struct vm_build *build = alloc_zeroed(1, runtime->reader->build_size);
	enum vm_presence presence = runtime->reader->examine(module->file, build, error);

	*build = (struct vm_build){ { destroy_build }, context, runtime };
	if (presence == VM_READABLE)
		module->note = &build->note;
	else
		free(build);
	return presence;
}

struct vm *vm_create(struct vm_build *build, struct process *process)
{
	struct vm *vm = alloc_zeroed(1, build->runtime->reader->size);

	*vm = (struct vm){ .reader = build->runtime->reader,
			   .process = process,
			   .context = build->context,
			   .build = build };
	return *array_add(&build->vms) = vm;
}

static void clear(struct vm *vm, bool is_ending)
{
	if (vm->reader->clear)
		vm->reader->clear(vm, is_ending);
	vm_cache_deinit(&vm->cache);
	charge(vm->context, &vm->cache, 0);
	array_free(&vm->codes.sorted);
	vm->wants_clearing = false;
	vm->context->clearings += !is_ending;
}

void vm_destroy(struct vm *vm)
{
	struct vm_build *build = vm->build;
	size_t i = 0;

	while (build->vms.items[i] != vm)
		i++;
	array_remove(&build->vms, i, 1);
	clear(vm, true);
	vm_merge_deinit(&vm->merge);
	free(vm);
}

static void keep_to_budget(struct vm *vm)
{
	struct vm_build *build = vm->build;

	/* A process's cache may point into its build's. */
	if (charge(vm->context, &build->cache, MOST_FOR_BUILD)) {
		for (size_t i = 0; i < build->vms.count; i++)
			clear(build->vms.items[i], false);
		clear_build(build);
	} else if (charge(vm->context, &vm->cache, MOST_FOR_PROCESS) || vm->wants_clearing) {
		clear(vm, false);
	}
}

void vm_observe(struct vm *vm, const struct sample *sample, bool will_wait)
{
	keep_to_budget(vm);
	vm_memory_renew(&vm->memory);
	if (vm->reader->observe)
		vm->reader->observe(vm, sample, will_wait);
}

void vm_begin(struct vm *vm, const struct sample *sample, const struct physical_stack *stack)
{
	vm_merge_begin(&vm->merge, stack);
	vm->reader->begin(vm, sample, stack);
}

enum vm_answer vm_expand(struct vm *vm, const struct physical_frame *frame,
			 struct vm_expansion *out)
{
	if (vm->reader->expand)
		return vm->reader->expand(vm, frame, out);
	return vm_merge_expand(&vm->merge, frame, out) ? VM_EXPANDED : VM_NOT_MINE;
}

enum vm_look vm_list_tasks(struct vm *vm, struct vm_tasks *tasks)
{
	size_t allowance = vm->memory.allowance;

	keep_to_budget(vm);
	tasks->calls.count = tasks->all.count = tasks->torn = 0;
	vm->memory.allowance = LOOK_ALLOWANCE;

	enum vm_look outcome = vm->reader->list_tasks(vm, tasks);

	if (vm->memory.allowance < MIB)
		outcome = VM_LOOK_TOO_LARGE;
	vm->memory.allowance = allowance;
	return outcome;
}

void vm_list_lines(struct vm *vm, struct vm_code *code, vm_line_visitor *visitor, void *context)
{
	if (vm->reader->list_lines && vm->reader->list_lines(vm, code, visitor, context))
		return;

	const struct vm_function *function = CONTAINER_OF(code, struct vm_function, code);
	bool is_by_line = code->form == VM_SOURCE_LINES;

	for (uint32_t i = 0; i < (is_by_line ? code->size : function->lines.sorted.count); i++) {
		struct vm_line_start line =
			is_by_line ? (struct vm_line_start){ i, function->start.line + i }
				   : function->lines.sorted.items[i];

		visitor(&(struct vm_line){ line.offset, line.number, function->lines.file },
			context);
	}
}
