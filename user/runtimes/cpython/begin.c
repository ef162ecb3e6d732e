/* Finding which native frame each of a sample's Python calls runs in. */
#include "runtimes/cpython/process.h"

#define NOWHERE SIZE_MAX

static void end_group(struct cpython_process *python, uint64_t stack_address)
{
	size_t count = python->groups.count;

	if (python->calls.count > (count ? python->groups.items[count - 1].end : 0))
		*array_add(&python->groups) = (struct cpython_group){
			.end = python->calls.count,
			.stack_address = stack_address,
		};
}

static void add_call(struct cpython_process *python, const struct cpython_step *step)
{
	struct cpython_call call = { cpython_function_find(&python->functions, &step->identity) };
	/* A frame that has not started is just before its first instruction. */
	uint32_t offset =
		(int32_t)step->offset >= -2 && (int32_t)step->offset < 0 ? 0 : step->offset;

	if (call.function && call.function->is_internal)
		return;
	if (call.function && offset < call.function->size)
		call.code = (struct vm_code){ .id = call.function->serial,
					      .size = call.function->size,
					      .offset = offset,
					      .is_bytecode = true,
					      .source = call.function };
	*array_add(&python->calls) = call;
}

static void read_steps(struct cpython_process *python, const struct sample *sample)
{
	const struct sample_section *section = sample_section(sample, CPYTHON_STEPS);
	const struct cpython_step *steps = (const void *)section->bytes;

	python->calls.count = python->groups.count = 0;
	python->reaches_root = false;
	for (size_t i = 0; i < section->size / sizeof(*steps); i++) {
		if (steps[i].kind == CPYTHON_CALL)
			add_call(python, &steps[i]);
		if (steps[i].kind == CPYTHON_ENTRY)
			end_group(python, steps[i].stack_address);
		else if (python->build->layout.minor <= 10 && !steps[i].is_suspended)
			end_group(python, 0);
		/* 3.9 does not link a suspended generator to its caller. */
		python->reaches_root =
			steps[i].kind == CPYTHON_ROOT && !(i && steps[i - 1].is_suspended);
	}
	end_group(python, 0);
}

bool cpython_is_interpreter(struct cpython_process *python, size_t index)
{
	const struct cached_pc *where = &python->stack->frames.items[index].where;

	return where->is_in_module &&
	       cpython_build_is_interpreter(python->build, python->vm.module,
					    where->address - python->vm.bias);
}

static size_t find_frame(struct cpython_process *python, size_t from, uint64_t stack_address)
{
	for (size_t i = from; i < python->stack->frames.count; i++) {
		const struct physical_frame *frame = &python->stack->frames.items[i];

		if (stack_address ? stack_address >= frame->sp && stack_address < frame->cfa
				  : cpython_is_interpreter(python, i))
			return i;
	}
	return NOWHERE;
}

/*
 * Before 3.11 nothing ties a call to its native frame but their order. The innermost native frame
 * has no call while it is starting or ending.
 */
static size_t skip_idle_interpreter(struct cpython_process *python)
{
	size_t count = 0;

	if (python->build->layout.minor > 10 || !python->stack->is_whole || !python->reaches_root)
		return 0;
	for (size_t i = 0; i < python->stack->frames.count; i++)
		count += cpython_is_interpreter(python, i);
	return count == python->groups.count + 1 ? find_frame(python, 0, 0) + 1 : 0;
}

/* The JIT's code, which the interpreter calls itself or through one function, is the group's. */
static size_t find_first(const struct cpython_process *python, size_t from, size_t place)
{
	const struct physical_frame *frames = python->stack->frames.items;
	size_t first = place;

	if (python->build->layout.minor < CPYTHON_FIRST_WITH_JIT)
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
			place + 1 < python->stack->frames.count &&
			!python->stack->frames.items[place + 1].where.is_in_module);
}

void cpython_begin(struct vm *vm, const struct sample *sample, const struct physical_stack *stack)
{
	struct cpython_process *python = cpython_process_of(vm);

	python->stack = stack;
	python->next_group = python->next_call = python->placed = 0;
	read_steps(python, sample);
	if (!python->groups.count)
		return;
	for (size_t from = skip_idle_interpreter(python); python->placed < python->groups.count;
	     python->placed++) {
		struct cpython_group *group = &python->groups.items[python->placed];

		group->place = find_frame(python, from, group->stack_address);
		if (group->place == NOWHERE)
			break;
		group->first = find_first(python, from, group->place);
		group->last = find_last(python, group->place);
		from = group->last + 1;
	}
}
