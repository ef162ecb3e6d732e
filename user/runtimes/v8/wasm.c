#include "runtimes/v8/wasm.h"

#include "base/cleanup.h"
#include "runtimes/v8/code_object.h"

/* What cannot be read has gone with its process, and so has not been replaced. */
static bool is_replaced(struct v8_heap *heap, const struct v8_wasm_code *code)
{
	struct v8_wasm_code now;

	return v8_wasm_code_read(heap, code->record, &now) &&
	       (now.module != code->module || now.start != code->start || now.size != code->size ||
		now.index != code->index);
}

struct v8_wasm_function *v8_wasm_find(struct vm *vm, struct v8_heap *heap, uint64_t *module,
				      uint64_t instance, uint64_t address)
{
	struct vm_code *known = vm_codes_find(&vm->codes, address);
	struct v8_wasm_function *function =
		known && known->kind == V8_CODE_WASM
			? CONTAINER_OF(known, struct v8_wasm_function, code)
			: NULL;
	struct v8_wasm_code code;

	if (function && !is_replaced(heap, &function->read))
		return function;
	if (instance)
		*module = v8_wasm_module_of(heap, instance);
	if (!*module || !v8_wasm_code_find(heap, *module, address, &code))
		return NULL;

	/* Jump tables are no function's. */
	AUTO_FREE char *name = code.index < 0 ? alloc_string("wasm") :
		v8_wasm_function_name(heap, code.module, (uint32_t)code.index) ?: alloc_printf("wasm-function[%d]", code.index);

	function = arena_take(&vm->cache.arena, sizeof(*function));
	*function = (struct v8_wasm_function){
		vm_code_make(vm, VM_MACHINE_CODE, code.start, code.size),
		{ .name = arena_string(&vm->cache.arena, name),
		  .role = code.index < 0 ? ROLE_RUNTIME : ROLE_UNKNOWN },
		code,
	};
	function->code.kind = V8_CODE_WASM;
	vm_codes_add(&vm->codes, &function->code);
	return function;
}
