/* The reader of PHP. docs/internals/php.md explains it. */
#include "runtimes/php/process.h"

static enum vm_presence examine(const struct elf_file *file, struct vm_build *build,
				struct error *error)
{
	return php_build_load(CONTAINER_OF(build, struct php_build, shared), file, error);
}

static bool attach(struct vm *vm)
{
	struct php_process *php = php_process_of(vm);
	const struct php_build *build = CONTAINER_OF(vm->build, struct php_build, shared);

	php->build = build;
	php->thread = (uint32_t)vm->process->proc.pid;
	vm->capture.tag = PHP_FRAMES;
	*(struct php_capture *)vm->capture.layout = (struct php_capture){
		.executor = build->executor_globals + build->layout->executor,
		.opcode_count_offset = build->layout->opcode_count,
		.opcodes_offset = build->layout->opcodes,
		.source_offset = build->layout->source,
		.with_lines = vm_wants_lines(vm),
	};
	return true;
}

static void clear(struct vm *vm, bool is_ending)
{
	array_free(&php_process_of(vm)->chain.calls);
	if (is_ending)
		idmap_deinit(&php_process_of(vm)->entries);
}

static char *logged_name(const struct vm_function *function, const char *tier)
{
	(void)tier;
	if (!function->start.path)
		return alloc_printf("PHP:%s", function->name);
	return alloc_printf("PHP:%s %s:%u", function->name, function->start.path,
			    function->start.line);
}

const struct vm_reader php_reader = {
	.build_size = sizeof(struct php_build),
	.size = sizeof(struct php_process),
	.examine = examine,
	.attach = attach,
	.clear = clear,
	.begin = php_begin,
	.logged_name = logged_name,
};
