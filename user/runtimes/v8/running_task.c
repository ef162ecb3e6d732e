#include "runtimes/v8/running_task.h"

#include "base/text.h"

struct vm_frame v8_suspended_call(struct v8_process *v8, const struct v8_identity *identity)
{
	struct v8_function *function = v8_function_find(&v8->scripts, identity);
	struct v8_bytecode *bytecode =
		function ? v8_bytecode_find(&v8->scripts, identity, function) : NULL;
	uint32_t offset =
		identity->bytecode_offset - (uint32_t)(v8->heap.layout->bytecode_data - 1);

	if (!bytecode || offset >= bytecode->code.size)
		return (struct vm_frame){ function ? &function->function : NULL };

	struct v8_place place = v8_function_locate(
		function, v8_positions_find(&bytecode->positions, offset).in_script);

	return (struct vm_frame){ &function->function, NULL,   place.path,
				  place.line,	       offset, &bytecode->code };
}

static bool is_builtin(struct v8_process *v8, size_t place, const char *const *patterns)
{
	uint32_t offset;
	const struct v8_builtin_code *builtin =
		v8_find_builtin(v8, &v8->vm.merge.stack->frames.items[place].where, &offset);

	return builtin && text_matches_any(builtin->function.name, patterns);
}

void v8_running_task_begin(struct v8_process *v8)
{
	const struct sample_section *section = sample_section(v8->sample, V8_AWAITERS);
	const struct v8_identity *awaiters = (const void *)section->bytes;
	struct vm_merge *merge = &v8->vm.merge;
	size_t last = 0, count = merge->stack->frames.count;

	if (section->tag != V8_AWAITERS)
		return;
	while (last < count && !is_builtin(v8, last, LIST("Builtin:RunMicrotasks")))
		last++;
	if (last == count)
		return;
	/* Without these, a function that runs has the same callers as when it is suspended. */
	while (last && is_builtin(v8, last,
				  LIST("Builtin:RunMicrotasks", "Builtin:Promise*ReactionJob",
				       "Builtin:Async*Closure")))
		last--;
	vm_merge_end_stack(merge, last, section->address);
	for (size_t i = 0; i < section->size / sizeof(*awaiters); i++)
		*array_add(&merge->awaiters) = v8_suspended_call(v8, &awaiters[i]);
}
