/*
 * Finding which physical frame each run of Ruby calls runs in.
 *
 * Each run has one frame of vm_exec(), and nothing ties them but their order. They can differ in
 * number only at the leaf, where a run is about to start or has just ended. So if both are whole,
 * they are counted from the root.
 */
#include "runtimes/ruby/functions.h"
#include "runtimes/ruby/heap.h"

#define NOWHERE SIZE_MAX
#define LARGEST_ROOT_FRAME (4 * KIB)

static const struct physical_frame *frame_at(const struct ruby_process *ruby, size_t index)
{
	return &ruby->vm.merge.stack->frames.items[index];
}

static size_t count_frames(const struct ruby_process *ruby)
{
	return ruby->vm.merge.stack->frames.count;
}

static uint64_t address_in_file(const struct ruby_process *ruby, size_t index)
{
	return frame_at(ruby, index)->where.address - ruby->vm.bias;
}

static bool is_compiled(const struct ruby_process *ruby, size_t index)
{
	return !frame_at(ruby, index)->where.is_in_module;
}

static bool is_in_ruby(const struct ruby_process *ruby, size_t index)
{
	return ruby_holds_address(ruby, frame_at(ruby, index)->where.address);
}

static bool is_interpreter(const struct ruby_process *ruby, size_t index)
{
	return code_extent_holds(ruby->build->interpreter, address_in_file(ruby, index));
}

static bool is_executor(const struct ruby_process *ruby, size_t index)
{
	const struct code_extent *executors = ruby->build->executors;

	for (size_t i = 0; i < RUBY_MOST_EXECUTORS && executors[i].size; i++)
		if (code_extent_holds(executors[i], address_in_file(ruby, index)))
			return true;
	return false;
}

static void learn_executor(struct ruby_process *ruby, size_t index)
{
	struct code_extent *executor = ruby->build->executors;

	if (index >= count_frames(ruby) || !is_in_ruby(ruby, index) || is_executor(ruby, index))
		return;
	while (executor->size && executor + 1 < ruby->build->executors + RUBY_MOST_EXECUTORS)
		executor++;
	*executor = module_find_extent(ruby->vm.module, address_in_file(ruby, index));
}

/* No symbol gives vm_exec(). It alone calls the interpreter, and the outermost compiled code. */
static void learn_executors(struct ruby_process *ruby)
{
	size_t outermost = NOWHERE;

	for (size_t i = 0; i < count_frames(ruby); i++) {
		if (is_interpreter(ruby, i))
			learn_executor(ruby, i + 1);
		if (is_interpreter(ruby, i) || is_compiled(ruby, i))
			outermost = i;
	}
	if (outermost != NOWHERE && ruby->vm.merge.stack->is_whole && ruby->build->interpreter.size)
		learn_executor(ruby, outermost + 1);
}

/* Of two parts of vm_exec() that call each other, this gives the outer. */
static size_t find_executor(const struct ruby_process *ruby, size_t from)
{
	while (from < count_frames(ruby) && !is_executor(ruby, from))
		from++;
	while (from + 1 < count_frames(ruby) && is_executor(ruby, from + 1))
		from++;
	return from < count_frames(ruby) ? from : NOWHERE;
}

/* The frame that runs the run's innermost call. Another library's generated code is not Ruby's. */
static size_t find_first(const struct ruby_process *ruby, size_t from, size_t executor)
{
	size_t first = executor;

	for (size_t i = executor; i-- > from && (is_compiled(ruby, i) || is_in_ruby(ruby, i));)
		if (is_compiled(ruby, i) || is_interpreter(ruby, i) || is_executor(ruby, i))
			first = i;
	return first;
}

static size_t end_of_run(const struct ruby_process *ruby, size_t start)
{
	while (start < ruby->calls.count && !(ruby->calls.items[start++].flags & RUBY_FRAME_ENTERS))
		continue;
	return start;
}

static size_t next_call(const struct vm_merge *merge)
{
	return merge->runs.count ? merge->runs.items[merge->runs.count - 1].end : merge->next_call;
}

/* A tail call can hide the method's own function, but not the place that all such calls pass. */
static size_t find_c_call(struct ruby_process *ruby, struct code_extent native, size_t from,
			  size_t end)
{
	size_t caller = NOWHERE, count = 0;

	for (size_t i = from; i < end; i++) {
		if (address_in_file(ruby, i) == ruby->build->c_call_site)
			return i;
		if (i > from && is_in_ruby(ruby, i) &&
		    code_extent_holds(native, frame_at(ruby, i - 1)->where.address) && !count++)
			caller = i;
	}
	if (count == 1)
		ruby->build->c_call_site = address_in_file(ruby, caller);
	return caller;
}

/*
 * C can call a method that is written in C, with no run between them. Such a call takes the place
 * of the frame that makes it, or else joins its caller.
 */
static void place_c_calls(struct ruby_process *ruby, size_t from, size_t end)
{
	const struct ruby_call *calls = ruby->calls.items;
	struct vm_merge *merge = &ruby->vm.merge;

	for (size_t call = next_call(merge);
	     call + 1 < ruby->calls.count &&
	     calls[call].flags & calls[call + 1].flags & RUBY_FRAME_IS_C;
	     call++) {
		size_t place = find_c_call(ruby, calls[call].native, from, end);

		if (place == NOWHERE)
			continue;
		*array_add(&merge->runs) = (struct vm_run){ call + 1, place, place, place };
		from = place + 1;
	}
}

/* The frame shows the tier only of the function that runs in it, and not of its callers. */
static void note_tier(struct ruby_process *ruby, size_t start, size_t end, size_t first)
{
	while (start < end && ruby->calls.items[start].flags & RUBY_FRAME_IS_C)
		start++;
	if (start < end && (is_compiled(ruby, first) || is_interpreter(ruby, first)))
		ruby->vm.merge.calls.items[start].tier =
			is_compiled(ruby, first) ? "compiled" : "interpreted";
}

/* Gives how many more runs there are than frames of vm_exec(), having dropped one not yet begun. */
static ptrdiff_t count_surplus(struct ruby_process *ruby)
{
	struct vm_merge *merge = &ruby->vm.merge;
	ptrdiff_t surplus = 0;

	if (!merge->stack->is_whole || !merge->is_whole)
		return 0;
	for (size_t i = 0; i < ruby->calls.count; i++)
		surplus += ruby->calls.items[i].flags & RUBY_FRAME_ENTERS;
	for (size_t i = 0; (i = find_executor(ruby, i)) != NOWHERE; i++)
		surplus--;
	if (surplus > 0 && ruby->calls.items[0].flags & RUBY_FRAME_ENTERS) {
		merge->next_call = 1;
		surplus--;
	}
	return surplus;
}

static void place_runs(struct ruby_process *ruby)
{
	struct vm_merge *merge = &ruby->vm.merge;
	ptrdiff_t surplus = count_surplus(ruby);
	size_t from = 0, executor;

	for (; surplus < 0; surplus++)
		from = find_executor(ruby, from) + 1;
	while (next_call(merge) < merge->calls.count &&
	       (executor = find_executor(ruby, from)) != NOWHERE) {
		size_t first = find_first(ruby, from, executor);

		place_c_calls(ruby, from, first);

		size_t start = next_call(merge), end = end_of_run(ruby, start);

		for (; surplus; surplus--)
			end = end_of_run(ruby, end);
		note_tier(ruby, start, end, first);
		*array_add(&merge->runs) = (struct vm_run){ end, first, first, executor };
		from = executor + 1;
	}
	/* Calls that have no frame of vm_exec() follow the stack, in place of its root. */
	if (next_call(merge) < merge->calls.count && merge->stack->is_whole)
		merge->cut = MIN(merge->runs.count ? from : NOWHERE, count_frames(ruby) - 1);
}

/* Compiled code saves its pc only before a call that may need it. */
static bool is_leaf_compiled(const struct ruby_process *ruby)
{
	for (size_t i = 0; i < count_frames(ruby) && !is_interpreter(ruby, i); i++)
		if (is_compiled(ruby, i))
			return true;
	return false;
}

static void read_calls(struct ruby_process *ruby, const struct sample_section *section,
		       uint64_t time)
{
	const struct ruby_frame *frames = (const void *)section->bytes;
	struct vm_merge *merge = &ruby->vm.merge;

	for (size_t i = 0; i < section->size / sizeof(*frames); i++) {
		if ((merge->is_whole = frames[i].flags & RUBY_FRAME_END))
			break;

		struct ruby_known_function *known = ruby_function_find(ruby, &frames[i], time);
		/* The pc is that of the next instruction. */
		uint32_t next = known ? (frames[i].pc - known->instructions) / WORD_SIZE : 0;
		uint32_t offset = !i && is_leaf_compiled(ruby) ? UINT32_MAX : MAX(next, 1) - 1;

		*array_add(&merge->calls) = vm_frame_in(known ? &known->shared : NULL, offset,
							ruby->vm.context->options.with_lines);
		*array_add(&ruby->calls) =
			(struct ruby_call){ frames[i].flags,
					    known ? known->native : (struct code_extent){ 0 } };
	}
}

/* A thread takes on another fiber's calls a little before it moves to that fiber's stack. */
static bool is_on_stack(const struct physical_stack *stack, uint64_t tag)
{
	for (size_t i = 0; i < stack->frames.count; i++) {
		const struct physical_frame *frame = &stack->frames.items[i];

		if (tag >= frame->sp && tag < (frame->cfa ?: frame->sp + LARGEST_ROOT_FRAME))
			return true;
	}
	return !tag || !stack->is_whole;
}

void ruby_begin(struct vm *vm, const struct sample *sample, const struct physical_stack *stack)
{
	struct ruby_process *ruby = ruby_process_of(vm);
	const struct sample_section *section = sample_section(sample, RUBY_FRAMES);

	ruby->calls.count = 0;
	if (section->tag == RUBY_FRAMES && is_on_stack(stack, section->address))
		read_calls(ruby, section, sample->time);
	learn_executors(ruby);
	if (vm->merge.calls.count) {
		place_runs(ruby);
		return;
	}
	/* Some call runs in each of these, but BPF was not yet looking for it. */
	for (size_t from = 0, executor; (executor = find_executor(ruby, from)) != NOWHERE;
	     from = executor + 1)
		vm_merge_add_unknown(&vm->merge, executor);
}
