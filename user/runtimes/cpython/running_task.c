#include "runtimes/cpython/running_task.h"

#include "runtimes/cpython/functions.h"
#include "runtimes/cpython/greenlet.h"

/* Keeps that many calls. Fails if the last of them has no place on the native stack. */
static bool end_stack(struct vm_merge *merge, size_t calls, bool is_whole)
{
	size_t run = COUNT_LEADING(merge->runs.count, i, merge->runs.items[i].end < calls);

	if (!calls || run == merge->runs.count)
		return false;
	merge->runs.count = run + 1;
	merge->runs.items[run].end = merge->calls.count = calls;
	merge->is_whole = true;
	vm_merge_end_stack(merge, merge->runs.items[run].last, is_whole);
	return true;
}

/* The chain starts with the running task's first call, and the end of that task. */
static bool end_at_coroutine(struct cpython_process *python, const struct cpython_step *chain,
			     size_t count)
{
	struct vm_merge *merge = &python->vm.merge;
	const struct vm_function *first = cpython_function_find(python, &chain->identity);
	size_t calls = first ? merge->calls.count : 0;

	while (calls && merge->calls.items[calls - 1].function != first)
		calls--;
	merge->is_in_task = true;
	if (!end_stack(merge, calls, chain[count - 1].kind == CPYTHON_CHAIN_END))
		return false;
	array_reserve(&merge->awaiters, count);
	merge->awaiters.count =
		cpython_chain_calls(python, chain + 2, count - 2, merge->awaiters.items);
	return true;
}

bool cpython_running_task_end_stack(struct cpython_process *python, const struct sample *sample,
				    bool is_in_greenlet)
{
	const struct sample_section *section = sample_section(sample, CPYTHON_STEPS);
	const struct cpython_step *steps = (const void *)section->bytes;
	struct vm_merge *merge = &python->vm.merge;
	size_t count = section->size / sizeof(*steps), chain = 0;

	while (chain < count && steps[chain++].kind != CPYTHON_ROOT)
		;
	if (count - chain >= 2)
		return end_at_coroutine(python, steps + chain, count - chain);
	if (!is_in_greenlet || !merge->calls.count)
		return false;
	merge->is_in_task =
		cpython_greenlet_is_task(merge->calls.items[merge->calls.count - 1].function);
	return merge->is_in_task && merge->is_whole && end_stack(merge, merge->calls.count, true);
}
