#include "runtimes/erlang/module.h"

bool erlang_module_has(const struct erlang_module *module, uint64_t address, uint64_t size)
{
	return size <= MIN(module->size, ERLANG_LARGEST_READ) &&
	       address - module->load.start <= module->size - size;
}

const void *erlang_module_read(struct erlang_module *module, uint64_t address, uint64_t size)
{
	if (!erlang_module_has(module, address, size))
		return NULL;
	if (module->bytes)
		return module->bytes + (address - module->load.start);

	struct vm *vm = &module->process->vm;

	return size <= vm->memory.allowance ? vm_read_kept(vm, address, size) : NULL;
}
