#include "vm/merge.h"

void vm_merge_deinit(struct vm_merge *merge)
{
	array_free(&merge->calls);
	array_free(&merge->runs);
	array_free(&merge->awaiters);
}

void vm_merge_begin(struct vm_merge *merge, const struct physical_stack *stack)
{
	merge->stack = stack;
	merge->calls.count = merge->runs.count = merge->next_run = merge->next_call = 0;
	merge->is_whole = true;
	merge->cut = SIZE_MAX;
	merge->is_in_task = false;
	merge->awaiters.count = 0;
}

void vm_merge_end_stack(struct vm_merge *merge, size_t last, bool is_whole)
{
	merge->inner_part = *merge->stack;
	merge->inner_part.frames.count = last + 1;
	merge->inner_part.is_whole = is_whole;
	merge->stack = &merge->inner_part;
}

void vm_merge_add_unknown(struct vm_merge *merge, size_t place)
{
	*array_add(&merge->runs) = (struct vm_run){ merge->calls.count, place, place, place };
}

static void add_calls(struct vm_merge *merge, size_t end, struct vm_expansion *out)
{
	while (merge->next_call < end && out->count < out->room)
		out->frames[out->count++] = merge->calls.items[merge->next_call++];
	out->is_cut |= merge->next_call < end || (end == merge->calls.count && !merge->is_whole);
}

/* Where not everything fits, native frames give way to the language's. */
static bool must_skip_native(const struct vm_merge *merge, size_t place, size_t room)
{
	size_t calls = merge->calls.count - merge->next_call,
	       frames = merge->stack->frames.count - place;

	if (!calls || merge->next_run == merge->runs.count)
		return calls && room <= calls + frames;
	/* The margin is because `room` never goes below it, however little is really left. */
	return room < calls + MIN(merge->runs.items[merge->next_run].place - place + VM_FRAMES_MAX,
				  frames);
}

bool vm_merge_expand(struct vm_merge *merge, const struct physical_frame *frame,
		     struct vm_expansion *out)
{
	const struct vm_run *runs = merge->runs.items;
	size_t index = (size_t)(frame - merge->stack->frames.items), next = merge->next_run;

	out->is_cut = index >= merge->cut;
	if (out->is_cut || (next && index <= runs[next - 1].last))
		return true;
	if (next == merge->runs.count || index < runs[next].first)
		return false;
	/* Another reader may have taken the place. A frame beyond the run would then be lost. */
	if (index >= runs[next].place) {
		if (runs[next].end == merge->next_call)
			out->frames[out->count++] = (struct vm_frame){ 0 };
		add_calls(merge, runs[merge->next_run++].end, out);
		out->is_cut |= index > runs[next].last ||
			       must_skip_native(merge, index, out->room - out->count);
	}
	return true;
}

void vm_merge_add_rest(struct vm_merge *merge, struct vm_expansion *out)
{
	add_calls(merge, merge->calls.count, out);
}
