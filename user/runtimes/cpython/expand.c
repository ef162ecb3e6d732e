/* Putting Python's calls in place of the interpreter's native frames. */
#include "runtimes/cpython/process.h"

/* Returns whether there was room for all up to `end`. */
static bool add_calls(struct cpython_process *python, size_t end, struct vm_expansion *out)
{
	const struct vm_options *options = &python->context->options;

	for (; python->next_call < end && out->count < out->room; python->next_call++) {
		const struct cpython_call *call = &python->calls.items[python->next_call];
		const struct cpython_function *function = call->function;
		struct vm_frame *frame = &out->frames[out->count++];

		*frame = (struct vm_frame){ .prefix = "py::" };
		if (!function)
			continue;
		frame->id = function->serial;
		frame->name = function->name;
		frame->code = call->code.source && options->with_code ? &call->code : NULL;
		if (call->code.source && options->with_lines)
			frame->line = cpython_line_table_find(&function->lines, call->code.offset);
		frame->file = frame->line ? function->file : NULL;
	}
	return python->next_call == end;
}

/* Where not everything fits, native frames give way to Python's. */
static bool must_skip_native(const struct cpython_process *python, size_t place, size_t room)
{
	size_t calls = python->calls.count - python->next_call;

	if (python->next_group == python->placed)
		return calls && (python->stack->is_whole ||
				 room <= calls + python->stack->frames.count - place);

	/* The margin is because `room` never goes below it, however little is really left. */
	size_t to_next = python->groups.items[python->next_group].place - place + VM_FRAMES_MAX;

	return room < calls + MIN(to_next, python->stack->frames.count - place);
}

bool cpython_expand(struct vm *vm, const struct physical_frame *frame, struct vm_expansion *out)
{
	struct cpython_process *python = cpython_process_of(vm);
	const struct cpython_group *groups = python->groups.items;
	size_t index = (size_t)(frame - python->stack->frames.items), next = python->next_group;

	/* Some call runs here, but BPF did not find it, or it is another greenlet's. */
	if (python->next_call == python->calls.count && cpython_is_interpreter(python, index)) {
		out->frames[out->count++] = (struct vm_frame){ 0 };
		return true;
	}
	/* If none of the calls is on this stack, they follow it in place of its root. */
	if (!python->placed) {
		out->is_cut = python->calls.count && python->stack->is_whole &&
			      index + 1 == python->stack->frames.count;
		return out->is_cut;
	}
	if (next && index <= groups[next - 1].last)
		return true;
	if (next == python->placed || index < groups[next].first)
		return false;
	if (index < groups[next].place)
		return true;
	python->next_group++;
	out->is_cut = !add_calls(python, groups[next].end, out) ||
		      (python->next_call == python->calls.count && !python->reaches_root) ||
		      must_skip_native(python, index, out->room - out->count);
	return true;
}

void cpython_expand_rest(struct vm *vm, struct vm_expansion *out)
{
	struct cpython_process *python = cpython_process_of(vm);

	out->is_cut = !add_calls(python, python->calls.count, out) || !python->reaches_root;
}
