/* Finding which native frame each of a sample's Python calls runs in. */
#include "runtimes/cpython/functions.h"
#include "runtimes/cpython/greenlet.h"
#include "runtimes/cpython/running_task.h"

#define FIRST_WITH_JIT 13

/* Until it is placed, a run has for its place an address in its frame, or 0. */
static void end_run(struct vm_merge *merge, uint64_t stack_address)
{
	size_t count = merge->runs.count;

	if (merge->calls.count > (count ? merge->runs.items[count - 1].end : 0))
		*array_add(&merge->runs) =
			(struct vm_run){ .end = merge->calls.count, .place = stack_address };
}

static void read_steps(struct cpython_process *python, const struct sample *sample)
{
	const struct sample_section *section = sample_section(sample, CPYTHON_STEPS);
	const struct cpython_step *steps = (const void *)section->bytes;
	struct vm_merge *merge = &python->vm.merge;
	struct vm_frame call;

	for (size_t i = 0; i < section->size / sizeof(*steps); i++) {
		if (steps[i].kind == CPYTHON_CALL && cpython_call_of(python, &steps[i], &call))
			*array_add(&merge->calls) = call;
		if (steps[i].kind == CPYTHON_ENTRY)
			end_run(merge, steps[i].stack_address);
		else if (python->build->layout.minor <= 10 && !steps[i].is_suspended)
			end_run(merge, 0);
		/* 3.9 does not link a suspended generator to its caller. */
		merge->is_whole =
			steps[i].kind == CPYTHON_ROOT && !(i && steps[i - 1].is_suspended);
		if (steps[i].kind == CPYTHON_ROOT)
			break;
	}
	end_run(merge, 0);
	merge->is_whole |= !merge->calls.count;
}

static size_t find_frame(struct cpython_process *python, size_t from, uint64_t stack_address)
{
	const struct physical_stack *stack = python->vm.merge.stack;

	if (!stack_address)
		return cpython_find_interpreter(python, from);
	for (size_t i = from; i < stack->frames.count; i++)
		if (stack_address >= stack->frames.items[i].sp &&
		    stack_address < stack->frames.items[i].cfa)
			return i;
	return CPYTHON_NOWHERE;
}

/*
 * Before 3.11 nothing ties a call to its native frame but their order. The innermost native frame
 * has no call while it is starting or ending.
 */
static size_t skip_idle_interpreter(struct cpython_process *python)
{
	size_t count = 0;

	if (python->build->layout.minor > 10 || !python->vm.merge.stack->is_whole ||
	    !python->vm.merge.is_whole)
		return 0;
	for (size_t i = 0; i < python->vm.merge.stack->frames.count; i++)
		count += cpython_is_interpreter(python, i);
	return count == python->vm.merge.runs.count + 1 ? cpython_find_interpreter(python, 0) + 1
							: 0;
}

/* An interpreter that is built with tail calls runs each opcode in a function, one frame in. */
static size_t find_handler(const struct cpython_process *python, size_t from, size_t place)
{
	return place - (place > from &&
			python->vm.merge.stack->frames.items[place - 1].where.is_in_module &&
			cpython_build_has_handlers(python->build, python->vm.module));
}

/* The JIT's code, which the interpreter calls itself or through one function, is the run's. */
static size_t find_first(const struct cpython_process *python, size_t from, size_t place)
{
	const struct physical_frame *frames = python->vm.merge.stack->frames.items;
	size_t first = place;

	if (python->build->layout.minor < FIRST_WITH_JIT)
		return place;
	for (size_t i = place; i-- > from && !frames[i].where.is_in_jit_code;) {
		if (!frames[i].where.is_in_module)
			first = i;
		else if (i + 1 < place)
			break;
	}
	return first;
}

/* Under -X perf the interpreter is called by a trampoline, which would name the function again. */
static size_t find_last(const struct cpython_process *python, size_t place)
{
	return place + (python->build->layout.minor >= 12 &&
			place + 1 < python->vm.merge.stack->frames.count &&
			!python->vm.merge.stack->frames.items[place + 1].where.is_in_module);
}

/* Keeps the runs that have a frame, and returns the first frame beyond them. */
static size_t place_runs(struct cpython_process *python)
{
	struct vm_merge *merge = &python->vm.merge;
	size_t from = merge->runs.count ? skip_idle_interpreter(python) : 0, placed = 0;

	for (; placed < merge->runs.count; placed++) {
		struct vm_run *run = &merge->runs.items[placed];

		run->place = find_frame(python, from, run->place);
		if (run->place == CPYTHON_NOWHERE)
			break;
		run->first = find_first(python, from, find_handler(python, from, run->place));
		run->last = find_last(python, run->place);
		from = run->last + 1;
	}
	merge->runs.count = placed;
	return from;
}

void cpython_begin(struct vm *vm, const struct sample *sample, const struct physical_stack *stack)
{
	struct cpython_process *python = cpython_process_of(vm);
	struct vm_merge *merge = &vm->merge;

	enum cpython_greenlet_frame root = cpython_greenlet_end_stack(python);

	if (root == CPYTHON_GREENLET_SWITCH)
		return;
	stack = merge->stack;
	read_steps(python, sample);

	size_t runs = merge->runs.count, from = place_runs(python);

	if (vm->context->options.with_tasks &&
	    cpython_running_task_end_stack(python, sample, root == CPYTHON_GREENLET_ROOT))
		return;
	/* If none of the calls is on this stack, they follow it in place of its root. */
	if (merge->runs.count < runs && stack->is_whole)
		merge->cut =
			MIN(merge->runs.count ? from : CPYTHON_NOWHERE, stack->frames.count - 1);
	if (merge->runs.count < runs || !merge->is_whole)
		return;
	/* Some call runs in each of these, but BPF did not find it. */
	for (; (from = cpython_find_interpreter(python, from)) != CPYTHON_NOWHERE; from++)
		vm_merge_add_unknown(merge, from);
}
