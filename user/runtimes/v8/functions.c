#include "runtimes/v8/functions.h"

#include "base/cleanup.h"
#include "runtimes/v8/logged_names.h"

static struct v8_function *read_function(struct v8_scripts *scripts, const struct v8_loaded *loaded,
					 const struct v8_identity *identity)
{
	const struct v8_script *script = loaded->script;
	struct v8_function function = { .script = script };
	struct v8_heap *heap = scripts->heap;
	struct v8_object shared;

	if (!v8_shared_read(heap, identity, &shared))
		return NULL;

	AUTO_FREE char *name = v8_shared_name(heap, &shared, &function.extent);

	if (!name) {
		if (v8_is_alive(scripts, identity))
			v8_audit_count(&heap->audit, V8_AUDIT_NAMES, false);
		return NULL;
	}

	uint32_t start = (uint32_t)function.extent.start;
	struct v8_place place = v8_script_locate(script, start);
	const char *original =
		place.is_mapped
			? v8_original_name(heap, script,
					   vm_read_word(heap->memory,
							loaded->pointer - 1 + V8_SCRIPT_SOURCE),
					   name, start)
			: NULL;

	if (!v8_is_alive(scripts, identity))
		return NULL;
	v8_audit_count(&heap->audit, V8_AUDIT_NAMES, true);
	function.is_mapped = place.is_mapped;
	function.function.name = *(original ?: name)
					 ? arena_string(&script->cache->arena, original ?: name)
					 : V8_ANONYMOUS;
	function.function.start = (struct source_position){
		.path = place.path,
		.line = place.line,
		.column = script->omits_columns && !place.is_mapped ? 0 : place.column
	};
	return arena_copy(&script->cache->arena, &function, sizeof(function));
}

struct v8_function *v8_function_find(struct v8_scripts *scripts, const struct v8_identity *identity)
{
	const struct v8_loaded *loaded = v8_loaded_find(scripts, identity);

	if (!loaded || !loaded->script || identity->literal >= loaded->script->function_count)
		return NULL;

	struct v8_function **slot = &loaded->script->functions[identity->literal];

	return *slot ?: (*slot = read_function(scripts, loaded, identity));
}

struct v8_bytecode *v8_bytecode_find(struct v8_scripts *scripts, const struct v8_identity *identity,
				     struct v8_function *function)
{
	struct v8_heap *heap = scripts->heap;
	struct vm *vm = scripts->vm;
	uintptr_t key = (uintptr_t)function;
	struct v8_bytecode *known = vm_cache_find(&vm->cache, V8_BYTECODE_KEY, &key, sizeof(key));
	struct v8_object shared, array;

	if (known || !v8_shared_read(heap, identity, &shared) ||
	    !v8_shared_bytecode(heap, &shared, &array))
		return known;

	struct v8_bytecode bytecode = {
		vm_code_make(vm, VM_BYTECODE, 0, (uint32_t)v8_smi_field(&array, V8_ARRAY_LENGTH)),
		function,
		v8_positions_read_bytecode(heap, &array, function->extent.start),
	};

	vm_cache_keep(&vm->cache, &bytecode.positions.sorted);
	if (!v8_is_alive(scripts, identity))
		return NULL;
	v8_positions_audit(heap, V8_AUDIT_BYTECODE_LINES, &bytecode.positions, &array);
	return vm_cache_add(&vm->cache, V8_BYTECODE_KEY, &key, sizeof(key), &bytecode,
			    sizeof(bytecode));
}

struct v8_place v8_function_locate(const struct v8_function *function, int32_t in_script)
{
	struct v8_place place = { 0 };

	if (in_script != V8_NOWHERE)
		place = v8_script_locate(function->script, (uint32_t)in_script);
	/* A generated line would be taken for one of the source. */
	return place.is_mapped || !function->is_mapped ? place : (struct v8_place){ 0 };
}
