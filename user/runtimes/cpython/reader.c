/* The reader of CPython's memory. docs/internals/cpython.md explains it. */
#include <limits.h>

#include "runtimes/cpython/functions.h"

static enum vm_presence examine(const struct elf_file *file, struct vm_build *shared,
				struct error *error)
{
	struct cpython_build *build = CONTAINER_OF(shared, struct cpython_build, shared);

	return cpython_layout_load(&build->layout, &build->symbols, file, error);
}

/* A program that names a library's variable, as uWSGI does, gets the only live copy of it. */
static uint64_t find_variable(const struct vm *vm, const char *name, uint64_t in_build)
{
	char program[NAME_MAX + 1];
	uint64_t address;

	if (proc_program_name(&vm->process->proc, program, sizeof(program)) &&
	    address_space_find_variable(&vm->process->space, program, name, &address))
		return address - vm->bias;
	return in_build;
}

static bool attach(struct vm *vm)
{
	struct cpython_process *python = cpython_process_of(vm);
	struct cpython_build *build = CONTAINER_OF(vm->build, struct cpython_build, shared);

	python->build = build;
	python->heap = (struct cpython_heap){ &vm->memory, &build->layout };
	vm->capture.tag = CPYTHON_STEPS;
	*cpython_capture_of(python) = (struct cpython_capture){
		.runtime = find_variable(vm, CPYTHON_RUNTIME_SYMBOL, build->symbols.runtime),
		.code_type = find_variable(vm, CPYTHON_CODE_TYPE_SYMBOL, build->symbols.code_type),
		.layout = build->layout,
		.reads_lines = vm_wants_lines(vm),
	};
	return true;
}

static void clear(struct vm *vm, bool is_ending)
{
	if (is_ending)
		cpython_pools_deinit(&cpython_process_of(vm)->greenlets.pools);
}

static void observe(struct vm *vm, const struct sample *sample, bool will_wait)
{
	const struct sample_section *sent = sample_section(sample, CPYTHON_TEXTS);
	const struct sample_section *walked = sample_section(sample, CPYTHON_STEPS);
	const struct cpython_texts *texts = (const void *)sent->bytes;
	const struct cpython_step *steps = (const void *)walked->bytes;

	for (size_t i = 0; i < sent->size / sizeof(*texts); i++)
		cpython_function_learn(cpython_process_of(vm), &texts[i]);
	for (size_t i = 0; will_wait && i < walked->size / sizeof(*steps); i++)
		if (steps[i].kind == CPYTHON_CALL)
			cpython_function_find(cpython_process_of(vm), &steps[i].identity);
}

static char *logged_name(const struct vm_function *function, const char *tier)
{
	(void)tier;
	return alloc_printf("py::%s:%s", function->name, function->start.path);
}

const struct vm_reader cpython_reader = {
	.build_size = sizeof(struct cpython_build),
	.size = sizeof(struct cpython_process),
	.examine = examine,
	.attach = attach,
	.clear = clear,
	.observe = observe,
	.begin = cpython_begin,
	.list_tasks = cpython_list_tasks,
	.find_lock = cpython_find_gil,
	.holds_lock = cpython_holds_gil,
	.logged_name = logged_name,
};
