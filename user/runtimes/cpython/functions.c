#include "runtimes/cpython/functions.h"

#include "base/cleanup.h"

/* For each function: its identity, its slots, and what the allocator adds. */
#define OVERHEAD 128

void cpython_functions_clear(struct cpython_functions *functions)
{
	for (size_t i = 0; i < functions->all.count; i++) {
		struct cpython_function *function = functions->all.items[i];

		free(function->name);
		array_free(&function->lines.sorted);
		free(function);
	}
	array_free(&functions->all);
	intern_deinit(&functions->identities);
	functions->bytes = 0;
}

static void read_lines(struct cpython_heap *heap, struct cpython_function *function,
		       const uint8_t *code)
{
	const struct cpython_layout *layout = heap->layout;
	uint64_t table = cpython_word(code, layout->code_lines);
	size_t size = cpython_bytes_size(heap, table);
	/* With its terminator, since a function of one line has an empty table in 3.9. */
	AUTO_FREE void *bytes = vm_read_copy(&heap->memory, table + layout->bytes_data, size + 1);

	if (bytes)
		cpython_line_table_decode(&function->lines, cursor_over(bytes, size), layout->minor,
					  cpython_int(code, layout->code_first_line));
	function->size = layout->code_bytecode
				 ? (uint32_t)cpython_bytes_size(
					   heap, cpython_word(code, layout->code_bytecode))
				 : 2 * cpython_int(code, layout->object_length);
}

static struct cpython_function *add_function(struct cpython_functions *functions,
					     const struct cpython_identity *identity,
					     const char *name, const char *file)
{
	struct cpython_function *function = alloc_one(struct cpython_function);

	function->serial = ++functions->serials;
	function->name = alloc_printf("%s:%s", name, file);
	function->file = function->name + strlen(name) + 1;
	/* From 3.13, a frame under each __init__ checks what that returns. */
	function->is_internal = !strcmp(function->name, "__init__:__init__");
	functions->bytes += OVERHEAD + sizeof(*function) + strlen(function->name);
	intern_add(&functions->identities, identity, sizeof(*identity));
	return *array_add(&functions->all) = function;
}

static const struct cpython_function *read_function(struct cpython_functions *functions,
						    const struct cpython_identity *identity)
{
	struct cpython_heap *heap = functions->heap;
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

	struct cpython_function *function = add_function(functions, identity, name, file);

	if (functions->reads_lines)
		read_lines(heap, function, code.bytes);
	functions->bytes += function->lines.sorted.capacity * sizeof(struct cpython_line);
	return function;
}

void cpython_function_learn(struct cpython_functions *functions, const struct cpython_texts *texts)
{
	const struct cpython_identity *identity = &texts->identity;

	if (intern_find(&functions->identities, identity, sizeof(*identity)) != INTERN_NONE ||
	    (functions->reads_lines && read_function(functions, identity)))
		return;

	AUTO_FREE char *name = cpython_tail_string(&texts->name);
	AUTO_FREE char *file = cpython_tail_string(&texts->file);

	if (name && file)
		add_function(functions, identity, name, file);
}

const struct cpython_function *cpython_function_find(struct cpython_functions *functions,
						     const struct cpython_identity *identity)
{
	uint32_t id = intern_find(&functions->identities, identity, sizeof(*identity));

	return id == INTERN_NONE ? read_function(functions, identity) : functions->all.items[id];
}
