#include "runtimes/cpython/functions.h"

#include "base/cleanup.h"
#include "runtimes/cpython/line_table.h"

#define FUNCTION_KEY 1

static void read_lines(struct cpython_process *python, struct vm_function *function,
		       const uint8_t *code)
{
	struct cpython_heap *heap = &python->heap;
	const struct cpython_layout *layout = heap->layout;
	uint64_t table = cpython_word(code, layout->code_lines);
	size_t size = cpython_bytes_size(heap, table);
	/* With its terminator, since a function of one line has an empty table in 3.9. */
	AUTO_FREE void *bytes = vm_read_copy(heap->memory, table + layout->bytes_data, size + 1);

	if (bytes)
		cpython_line_table_decode(&function->lines, cursor_over(bytes, size), layout->minor,
					  cpython_int(code, layout->code_first_line));
	function->lines.file = function->start.path;
	vm_cache_keep(&python->vm.cache, &function->lines.sorted);
	function->code = vm_code_make(
		&python->vm, VM_BYTECODE, 0,
		layout->code_bytecode ? (uint32_t)cpython_bytes_size(
						heap, cpython_word(code, layout->code_bytecode))
				      : 2 * cpython_int(code, layout->object_length));
}

static struct vm_function *add_function(struct cpython_process *python,
					const struct cpython_identity *identity, const char *name,
					const char *file)
{
	struct vm_cache *cache = &python->vm.cache;
	struct vm_function function = { .name = arena_string(&cache->arena, name),
					.start.path = arena_string(&cache->arena, file) };

	/* From 3.13, a frame under each __init__ checks what that returns. */
	if (!strcmp(name, "__init__") && !strcmp(file, "__init__"))
		function.role = ROLE_RUNTIME;
	return vm_cache_add(cache, FUNCTION_KEY, identity, sizeof(*identity), &function,
			    sizeof(function));
}

static struct vm_function *read_function(struct cpython_process *python,
					 const struct cpython_identity *identity)
{
	struct cpython_heap *heap = &python->heap;
	const struct cpython_layout *layout = heap->layout;
	struct cpython_copy code;
	struct cpython_texts texts;

	if (!cpython_read_object(heap, identity->code, CPYTHON_CODE, cpython_code_bytes(layout),
				 &code) ||
	    cpython_hash_words(0, (const __u64 *)(code.bytes + cpython_fixed_offset(layout)),
			       CPYTHON_FIXED_WORDS) != identity->fields)
		return NULL;

	AUTO_FREE char *name =
		cpython_read_string(heap, cpython_word(code.bytes, layout->code_name), &texts.name);
	AUTO_FREE char *file =
		cpython_read_string(heap, cpython_word(code.bytes, layout->code_file), &texts.file);

	if (!name || !file || (identity->texts && identity->texts != cpython_hash_texts(&texts)))
		return NULL;

	struct vm_function *function = add_function(python, identity, name, file);

	if (vm_wants_lines(&python->vm))
		read_lines(python, function, code.bytes);
	return function;
}

void cpython_function_learn(struct cpython_process *python, const struct cpython_texts *texts)
{
	const struct cpython_identity *identity = &texts->identity;

	if (vm_cache_find(&python->vm.cache, FUNCTION_KEY, identity, sizeof(*identity)) ||
	    (vm_wants_lines(&python->vm) && read_function(python, identity)))
		return;

	AUTO_FREE char *name = cpython_tail_string(&texts->name);
	AUTO_FREE char *file = cpython_tail_string(&texts->file);

	if (name && file)
		add_function(python, identity, name, file);
}

struct vm_function *cpython_function_find(struct cpython_process *python,
					  const struct cpython_identity *identity)
{
	return vm_cache_find(&python->vm.cache, FUNCTION_KEY, identity, sizeof(*identity))
		       ?: read_function(python, identity);
}

bool cpython_call_of(struct cpython_process *python, const struct cpython_step *step,
		     struct vm_frame *call)
{
	struct vm_function *function = cpython_function_find(python, &step->identity);
	/* A frame that has not started is just before its first instruction. */
	uint32_t offset =
		(int32_t)step->offset >= -2 && (int32_t)step->offset < 0 ? 0 : step->offset;

	*call = vm_frame_in(function, offset, python->vm.context->options.with_lines);
	return !function || function->role != ROLE_RUNTIME;
}

size_t cpython_chain_calls(struct cpython_process *python, const struct cpython_step *steps,
			   size_t count, struct vm_frame *calls)
{
	size_t added = 0;

	for (size_t end = 0, start = 0; end < count; end++) {
		if (steps[end].kind == CPYTHON_CALL)
			continue;
		for (size_t i = end; i-- > start;)
			added += cpython_call_of(python, &steps[i], &calls[added]);
		start = end + 1;
	}
	return added;
}
