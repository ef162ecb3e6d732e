#include "runtimes/v8/shared.h"

#include "runtimes/v8/strings.h"

#define LONGEST_NAME KIB

enum {
	INTERPRETER_DATA_BYTECODE = 8,
	SCOPE_FLAGS = 8,
	SCOPE_LOCALS = 24,
	SCOPE_START = 32, /* where the positions are in the head */
	MOST_LISTED_LOCALS = 74,
};

/* The bits of a ScopeInfo's flags. */
enum {
	SCOPE_TYPE = 15,
	HAS_CLASS_VARIABLE = 1 << 10,
	HAS_FUNCTION_VARIABLE = 3 << 12,
	HAS_INFERRED_NAME = 1 << 14,
};

/* Each name is a string, or something else if the function has none. */
struct names {
	uint64_t declared;
	uint64_t inferred;
	struct v8_extent extent;
};

struct v8_identity v8_shared_identity(struct v8_heap *heap, const struct v8_object *shared,
				      const struct v8_identity *like)
{
	int at = heap->layout->shared_script;
	uint64_t script = v8_field(shared, at);

	return (struct v8_identity){
		.shared = shared->pointer,
		.script_id = like && like->script_place == (uint32_t)script
				     ? like->script_id
				     : (uint32_t)v8_smi(vm_read_word(heap->memory,
								     script - 1 + V8_SCRIPT_ID)),
		.script_place = (uint32_t)script,
		.literal = (uint32_t)v8_int_field(shared, at + V8_LITERAL_AFTER_SCRIPT),
	};
}

bool v8_shared_read(struct v8_heap *heap, const struct v8_identity *identity,
		    struct v8_object *shared)
{
	if (!v8_read_typed(heap, identity->shared, heap->layout->types.shared, shared))
		return false;

	struct v8_identity now = v8_shared_identity(heap, shared, identity);

	return v8_is_same_function(&now, identity);
}

/*
 * The slots that are wanted follow several whose presence and size vary. Names and numbers
 * alternate there, so a miscount finds one in place of the other, and fails.
 */
static bool find_names_in_scope(struct v8_heap *heap, const struct v8_object *scope,
				struct names *names)
{
	const struct v8_layout *layout = heap->layout;
	bool has_positions = layout->has_scope_positions;
	int32_t flags =
		has_positions ? v8_int_field(scope, SCOPE_FLAGS) : v8_smi_field(scope, SCOPE_FLAGS);
	uint64_t locals = (uint32_t)v8_smi_field(scope, SCOPE_LOCALS);
	uint64_t slot = SCOPE_START / 8 + (has_positions ? 2 : 0);

	slot += layout->module_scope && (flags & SCOPE_TYPE) == layout->module_scope;
	slot += locals + (locals <= MOST_LISTED_LOCALS ? locals : 1);
	slot += !!(flags & HAS_CLASS_VARIABLE);
	*names = (struct names){ .declared = v8_far_field(heap, scope, 8 * slot++) };

	uint64_t variable = v8_far_field(heap, scope, 8 * slot++);

	if (flags & HAS_INFERRED_NAME)
		names->inferred = v8_far_field(heap, scope, 8 * slot++);
	slot = has_positions ? SCOPE_START / 8 : slot;

	uint64_t start = v8_far_field(heap, scope, 8 * slot);
	uint64_t end = v8_far_field(heap, scope, 8 * (slot + 1));

	names->extent = (struct v8_extent){ v8_smi(start), v8_smi(end) };
	/* Even a function with no name has a slot for one, which may hold 0. */
	return flags & HAS_FUNCTION_VARIABLE &&
	       (!names->declared || v8_is_pointer(names->declared)) &&
	       (!(flags & HAS_INFERRED_NAME) || v8_is_pointer(names->inferred)) &&
	       v8_is_smi(variable | start | end);
}

/* A function has a ScopeInfo from when it is compiled until its bytecode is flushed. */
static bool find_names(struct v8_heap *heap, const struct v8_object *shared, struct names *names)
{
	const struct v8_layout *layout = heap->layout;
	uint64_t name = v8_field(shared, layout->shared_name);
	struct v8_object holder;

	if (v8_read_typed(heap, name, layout->types.scope, &holder))
		return find_names_in_scope(heap, &holder, names);
	v8_read_object(heap, v8_field(shared, V8_SHARED_DATA), &holder);
	*names = (struct names){ .declared = name,
				 .inferred = v8_field(&holder, V8_UNCOMPILED_INFERRED_NAME),
				 .extent = { v8_int_field(&holder, V8_UNCOMPILED_START),
					     v8_int_field(&holder, V8_UNCOMPILED_END) } };
	return holder.type >= layout->types.uncompiled_first &&
	       holder.type <= layout->types.uncompiled_last;
}

char *v8_shared_name(struct v8_heap *heap, const struct v8_object *shared, struct v8_extent *extent)
{
	struct names names;

	if (!find_names(heap, shared, &names) || names.extent.start < 0 ||
	    names.extent.end < names.extent.start)
		return NULL;
	*extent = names.extent;

	const uint64_t choices[] = { names.declared, names.inferred };

	return v8_string_first(heap, choices, ARRAY_SIZE(choices), LONGEST_NAME);
}

bool v8_shared_bytecode(struct v8_heap *heap, const struct v8_object *shared,
			struct v8_object *bytecode)
{
	const struct v8_layout *layout = heap->layout;

	if (v8_read_typed(heap, v8_field(shared, V8_SHARED_DATA), layout->types.code, bytecode))
		v8_read_object(heap, v8_field(bytecode, layout->code_deopt_data), bytecode);
	if (bytecode->type == layout->types.interpreter_data)
		v8_read_object(heap, v8_field(bytecode, INTERPRETER_DATA_BYTECODE), bytecode);
	return bytecode->type == layout->types.bytecode;
}
