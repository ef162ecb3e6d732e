#include "runtimes/cpython/reader.h"

#include <limits.h>

#include "runtimes/cpython/process.h"

#define PROCESS_BYTES (32 * MIB)

static enum vm_presence examine(const struct elf_file *file, void **build, struct error *error)
{
	struct cpython_build found = { 0 };
	enum vm_presence presence = cpython_layout_load(&found.layout, &found.symbols, file, error);

	if (presence == VM_READABLE)
		*build = alloc_copy(&found, sizeof(found));
	return presence;
}

/* A program that names a library's variable, as uWSGI does, gets the only live copy of it. */
static uint64_t find_variable(const struct vm_target *target, const char *name, uint64_t in_build)
{
	struct process *process = target->process;
	char program[NAME_MAX + 1];
	uint64_t address;

	if (proc_program_name(&process->proc, program, sizeof(program)) &&
	    address_space_find_variable(&process->space, program, name, &address))
		return address - target->bias;
	return in_build;
}

static struct vm *attach(const struct vm_target *target, struct capture_settings *capture)
{
	struct cpython_process *python = alloc_one(struct cpython_process);
	const struct vm_options *options = &target->context->options;
	struct cpython_build *build = target->build;

	python->process = target->process;
	python->build = build;
	python->context = target->context;
	python->heap.memory = vm_memory_of_process(&target->process->proc);
	python->heap.layout = &build->layout;
	python->functions.heap = &python->heap;
	python->functions.reads_lines = options->with_lines || options->with_code;

	capture->vms[0].tag = CPYTHON_STEPS;
	*(struct cpython_capture *)capture->vms[0].layout = (struct cpython_capture){
		.runtime = find_variable(target, CPYTHON_RUNTIME_SYMBOL, build->symbols.runtime),
		.code_type =
			find_variable(target, CPYTHON_CODE_TYPE_SYMBOL, build->symbols.code_type),
		.layout = build->layout,
		.reads_lines = python->functions.reads_lines,
	};
	return &python->vm;
}

static void forget_all(struct cpython_process *python)
{
	cpython_functions_clear(&python->functions);
	python->context->bytes -= python->charged;
	python->charged = 0;
}

static void learn_functions(struct cpython_process *python, const struct sample *sample)
{
	const struct sample_section *sent = sample_section(sample, CPYTHON_TEXTS);
	const struct sample_section *walked = sample_section(sample, CPYTHON_STEPS);
	const struct cpython_texts *texts = (const void *)sent->bytes;
	const struct cpython_step *steps = (const void *)walked->bytes;

	for (size_t i = 0; i < sent->size / sizeof(*texts); i++)
		cpython_function_learn(&python->functions, &texts[i]);
	for (size_t i = 0; i < walked->size / sizeof(*steps); i++)
		if (steps[i].kind == CPYTHON_CALL)
			cpython_function_find(&python->functions, &steps[i].identity);
}

static void observe(struct vm *vm, const struct sample *sample)
{
	struct cpython_process *python = cpython_process_of(vm);
	size_t bytes = python->functions.bytes;

	/* Everything can be read again, so the cache is simply emptied. */
	python->context->bytes += bytes - python->charged;
	python->charged = bytes;
	if (bytes > PROCESS_BYTES || vm_context_is_overdrawn(python->context, bytes))
		forget_all(python);
	vm_memory_renew(&python->heap.memory);
	learn_functions(python, sample);
}

static void list_lines(struct vm *vm, const struct vm_code *code, vm_line_visitor *visitor,
		       void *context)
{
	const struct cpython_function *function = code->source;

	(void)vm;
	for (size_t i = 0; i < function->lines.sorted.count; i++) {
		const struct cpython_line *line = &function->lines.sorted.items[i];

		visitor(&(struct vm_line){ .offset = line->offset,
					   .number = line->number,
					   .file = function->file },
			context);
	}
}

static void detach(struct vm *vm)
{
	struct cpython_process *python = cpython_process_of(vm);

	forget_all(python);
	array_free(&python->calls);
	array_free(&python->groups);
	free(python);
}

const struct vm_reader cpython_reader = {
	.runtime = &runtime_cpython,
	.examine = examine,
	.forget_build = free,
	.attach = attach,
	.observe = observe,
	.begin = cpython_begin,
	.expand = cpython_expand,
	.expand_rest = cpython_expand_rest,
	.list_lines = list_lines,
	.detach = detach,
};
