#include "runtimes/v8/functions.h"

#include "base/cleanup.h"
#include "runtimes/v8/script_list.h"
#include "runtimes/v8/strings.h"

/* What the tables and the allocator add to an entry. */
#define OVERHEAD 96

struct cache_key {
	struct v8_identity identity;
	uint64_t tid;
};

/* It leaves out the address, so that a script that moves need not be read again. */
struct script_key {
	uint32_t tid;
	uint32_t id;
	uint32_t length;
	uint32_t name_hash;
};

void v8_functions_clear(struct v8_functions *functions)
{
	for (size_t i = 0; i < functions->all.count; i++) {
		free(functions->all.items[i]->name);
		v8_positions_deinit(&functions->all.items[i]->positions);
		free(functions->all.items[i]);
	}
	for (size_t i = 0; i < functions->scripts.count; i++)
		v8_script_destroy(functions->scripts.items[i]);
	if (functions->maps)
		v8_source_maps_forget(functions->maps);
	array_free(&functions->all);
	memset(functions->recent, 0, sizeof(functions->recent));
	array_free(&functions->scripts);
	intern_deinit(&functions->keys);
	intern_deinit(&functions->script_keys);
	functions->bytes = 0;
}

static const struct v8_script *find_script(struct v8_functions *functions, uint32_t tid,
					   const struct v8_object *object)
{
	AUTO_FREE char *name = v8_script_name(functions->heap, object);
	size_t length;

	if (!name ||
	    !v8_string_length(functions->heap, v8_field(object, V8_SCRIPT_SOURCE), &length))
		return NULL;

	struct script_key key = { .tid = tid,
				  .id = (uint32_t)v8_smi_field(object, V8_SCRIPT_ID),
				  .length = (uint32_t)length,
				  .name_hash = intern_hash(name, strlen(name)) };
	uint32_t id = intern_find(&functions->script_keys, &key, sizeof(key));

	if (id != INTERN_NONE)
		return functions->scripts.items[id];

	struct v8_script *script = v8_script_read(functions->heap, object);

	if (!script)
		return NULL;
	if (functions->maps)
		v8_source_maps_load(functions->maps, functions->heap, object, script);
	intern_add(&functions->script_keys, &key, sizeof(key));
	*array_add(&functions->scripts) = script;
	functions->bytes += v8_script_footprint(script) + OVERHEAD;
	return script;
}

static bool describe(struct v8_functions *functions, uint32_t tid, const struct v8_object *shared,
		     struct v8_function *function)
{
	struct v8_heap *heap = functions->heap;
	struct v8_object script;

	if (!v8_shared_script(heap, shared, &script))
		return script.type != V8_NO_TYPE && script.type != heap->layout->types.script;

	AUTO_FREE char *name = v8_shared_name(heap, shared, &function->extent);
	uint32_t start = (uint32_t)function->extent.start;

	function->script = name ? find_script(functions, tid, &script) : NULL;
	if (!function->script)
		return false;

	struct v8_place place = v8_script_locate(function->script, start);
	const char *original = NULL;

	if (place.is_mapped)
		original = v8_original_name(heap, function->script,
					    v8_field(&script, V8_SCRIPT_SOURCE), name, start);
	function->is_mapped = place.is_mapped;
	function->name = alloc_printf(
		functions->omits_columns && !place.is_mapped ? "%s %s:%u" : "%s %s:%u:%u",
		original ? original : name, place.path, place.line, place.column);
	return true;
}

bool v8_function_reread(struct v8_functions *functions, const struct v8_identity *identity,
			struct v8_object *shared)
{
	struct v8_heap *heap = functions->heap;

	if (!v8_read_typed(heap, identity->shared, heap->layout->types.shared, shared))
		return false;

	struct v8_identity now = v8_shared_identity(heap, shared);

	return v8_is_same_function(&now, identity);
}

bool v8_function_is_alive(struct v8_functions *functions, uint32_t tid,
			  const struct v8_identity *identity)
{
	const struct v8_thread *thread = v8_thread_entry(functions, tid);
	struct v8_object shared, script;

	/* A live script forgets each of its functions that dies. */
	return thread->tid == tid && v8_function_reread(functions, identity, &shared) &&
	       v8_shared_script(functions->heap, &shared, &script) &&
	       v8_script_list_has(functions->heap, thread->root + functions->script_list,
				  script.pointer);
}

static struct v8_function *find_or_read(struct v8_functions *functions, uint32_t tid,
					const struct v8_identity *identity)
{
	struct cache_key key = { .identity = *identity, .tid = tid };
	key.identity.bytecode_offset = key.identity.script_place = 0;
	uint32_t id = intern_find(&functions->keys, &key, sizeof(key));

	if (id != INTERN_NONE)
		return functions->all.items[id];

	struct v8_function function = { .identity = *identity, .tid = tid };
	struct v8_object shared;

	if (!v8_function_reread(functions, identity, &shared) ||
	    !describe(functions, tid, &shared, &function) ||
	    (function.script && !v8_function_is_alive(functions, tid, identity))) {
		free(function.name);
		return NULL;
	}
	function.serial = ++functions->serials;
	functions->bytes +=
		sizeof(function) + (function.name ? strlen(function.name) : 0) + OVERHEAD;
	intern_add(&functions->keys, &key, sizeof(key));
	return *array_add(&functions->all) = alloc_copy(&function, sizeof(function));
}

struct v8_function *v8_function_find(struct v8_functions *functions, uint32_t tid,
				     const struct v8_identity *identity)
{
	struct v8_function **recent =
		&functions->recent[v8_identity_hash(identity) % ARRAY_SIZE(functions->recent)];

	if (*recent && (*recent)->tid == tid && v8_is_identical(&(*recent)->identity, identity))
		return *recent;

	struct v8_function *function = find_or_read(functions, tid, identity);

	return function ? *recent = function : NULL;
}

struct v8_function *v8_function_at(struct v8_functions *functions, uint32_t tid, uint64_t shared)
{
	struct v8_heap *heap = functions->heap;
	struct v8_object object;

	if (!v8_read_typed(heap, shared, heap->layout->types.shared, &object))
		return NULL;

	struct v8_identity identity = v8_shared_identity(heap, &object);

	return v8_function_find(functions, tid, &identity);
}

void v8_function_load_positions(struct v8_functions *functions, struct v8_function *function)
{
	struct v8_heap *heap = functions->heap;
	struct v8_object shared, bytecode;

	if (function->bytecode_size ||
	    !v8_function_reread(functions, &function->identity, &shared) ||
	    !v8_shared_bytecode(heap, &shared, &bytecode))
		return;

	struct v8_positions positions =
		v8_positions_read(heap, v8_field(&bytecode, heap->layout->bytecode_positions));

	if (!v8_function_is_alive(functions, function->tid, &function->identity)) {
		v8_positions_deinit(&positions);
		return;
	}
	v8_positions_deinit(&function->positions);
	function->positions = positions;
	function->bytecode_size = (uint32_t)v8_smi_field(&bytecode, V8_ARRAY_LENGTH);
	functions->bytes += v8_positions_footprint(&function->positions);
}

struct v8_place v8_function_locate(const struct v8_function *function, int32_t in_script)
{
	struct v8_place place = { 0 };

	if (in_script != V8_NOWHERE)
		place = v8_script_locate(function->script, (uint32_t)in_script);
	/* A generated line would be taken for one of the source. */
	return place.is_mapped || !function->is_mapped ? place : (struct v8_place){ 0 };
}
