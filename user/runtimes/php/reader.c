#include "runtimes/php/reader.h"

#include "runtimes/php/process.h"

#define PROCESS_BYTES (16 * MIB)

static enum vm_presence examine(const struct elf_file *file, void **build, struct error *error)
{
	struct php_build found;
	enum vm_presence presence = php_build_load(&found, file, error);

	if (presence == VM_READABLE)
		*build = alloc_copy(&found, sizeof(found));
	return presence;
}

static struct vm *attach(const struct vm_target *target, struct capture_settings *capture)
{
	struct php_process *php = alloc_one(struct php_process);
	const struct php_build *build = target->build;
	const struct vm_options *options = &target->context->options;

	php->build = build;
	php->context = target->context;
	php->thread = (uint32_t)target->process->proc.pid;
	php->engine.layout = build->layout;
	php->engine.memory = vm_memory_of_process(&target->process->proc);

	capture->vms[0].tag = PHP_FRAMES;
	*(struct php_capture *)capture->vms[0].layout = (struct php_capture){
		.executor = build->executor_globals + build->layout->executor,
		.opcode_count_offset = build->layout->opcode_count,
		.opcodes_offset = build->layout->opcodes,
		.source_offset = build->layout->source,
		.with_lines = options->with_lines || options->with_code,
	};
	return &php->vm;
}

static void forget_functions(struct php_process *php)
{
	php_functions_clear(&php->engine.functions);
	php->context->bytes -= php->charged;
	php->charged = 0;
}

/* Each sample brings its own names, so they can be forgotten at any time. */
static void observe(struct vm *vm, const struct sample *sample)
{
	struct php_process *php = php_process_of(vm);
	size_t bytes = php->engine.functions.bytes;

	(void)sample;
	php->context->bytes += bytes - php->charged;
	php->charged = bytes;
	if (bytes > PROCESS_BYTES || vm_context_is_overdrawn(php->context, bytes))
		forget_functions(php);
	vm_memory_renew(&php->engine.memory);
}

static void detach(struct vm *vm)
{
	struct php_process *php = php_process_of(vm);

	forget_functions(php);
	array_free(&php->chain.calls);
	array_free(&php->codes);
	idmap_deinit(&php->entries);
	free(php);
}

const struct vm_reader php_reader = {
	.runtime = &runtime_php,
	.examine = examine,
	.forget_build = free,
	.attach = attach,
	.observe = observe,
	.begin = php_begin,
	.expand = php_expand,
	.expand_rest = php_expand_rest,
	.list_lines = php_list_lines,
	.detach = detach,
};
