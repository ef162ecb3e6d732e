/*
 * Finding which physical frame each run of PHP calls runs in.
 *
 * Nothing ties a run to its frame, so they are matched by order. They can differ in number only at
 * the leaf, where a run is about to start or has just ended. So if both are whole, they are counted
 * from the root.
 */
#include "base/text.h"
#include "runtimes/php/process.h"
#include "runtimes/php/runtime.h"

/* PHP has about six. */
#define MOST_ENTRIES 32

/* How the runs of a sample and its frames differ in number. */
struct alignment {
	size_t end;	     /* of the calls that were made on this stack */
	size_t idle_frames;  /* of the interpreter, from the leaf, that have no run */
	size_t surplus_runs; /* that have no frame, and join the first that has */
};

/* Opcache's JIT writes to shared memory, unlike that of PCRE. */
static bool is_compiled(const struct physical_frame *frame)
{
	const struct mapping *mapping =
		frame->where.is_in_module ? NULL : cached_pc_location(&frame->where).mapping;

	return mapping && mapping->is_shared;
}

static bool is_interpreter(const struct php_process *php, const struct physical_frame *frame)
{
	return frame->where.address - php->vm.bias - php->build->interpreter <
	       php->build->interpreter_size;
}

static bool has_caller(const struct php_process *php, const struct physical_frame *frame)
{
	const struct physical_stack *stack = php->vm.merge.stack;

	return frame + 1 < stack->frames.items + stack->frames.count;
}

/*
 * The interpreter's cold part has no symbol, but has its callers. Compiled code takes over the
 * interpreter's frame, or in a build by clang, is called from it.
 */
static bool holds_run(const struct php_process *php, const struct physical_frame *frame)
{
	if (!has_caller(php, frame))
		return is_interpreter(php, frame) || is_compiled(frame);
	return is_interpreter(php, frame) || idmap_get(&php->entries, frame[1].pc) ||
	       (is_compiled(frame) && !is_interpreter(php, frame + 1));
}

/* Returns how many frames hold a run. */
static size_t survey_frames(struct php_process *php)
{
	const struct physical_stack *stack = php->vm.merge.stack;
	size_t count = 0;

	for (size_t i = 0; i < stack->frames.count; i++) {
		const struct physical_frame *frame = &stack->frames.items[i];

		if (stack->is_whole && has_caller(php, frame) && is_interpreter(php, frame) &&
		    php->entries.count < MOST_ENTRIES)
			idmap_set(&php->entries, frame[1].pc, php);
		count += holds_run(php, frame);
	}
	return count;
}

static size_t count_runs(const struct php_chain *chain, size_t end)
{
	size_t runs = 0;

	for (size_t i = 0; i < end; i++)
		runs += (chain->calls.items[i].flags & PHP_FRAME_ENTERS) != 0;
	return runs;
}

static size_t end_of_run(const struct php_chain *chain, size_t start, size_t end)
{
	while (start < end && !(chain->calls.items[start++].flags & PHP_FRAME_ENTERS))
		continue;
	return start;
}

/* C makes a call the current one a little before it enters the interpreter. */
static bool is_about_to_start(const struct php_chain *chain)
{
	const struct php_activation *first = chain->calls.items;

	return !(first->flags & (PHP_FRAME_RUNNING | PHP_FRAME_INTERNAL)) &&
	       (first->flags & (PHP_FRAME_ENTERS | PHP_FRAME_DELEGATES) ||
		first[1].flags & PHP_FRAME_DELEGATES);
}

static void align_at_root(struct php_process *php, size_t frames, struct alignment *alignment)
{
	size_t runs = count_runs(&php->chain, alignment->end);

	if (runs > frames && is_about_to_start(&php->chain)) {
		php->vm.merge.next_call = end_of_run(&php->chain, 0, alignment->end);
		runs--;
	}
	alignment->idle_frames = frames - MIN(frames, runs);
	alignment->surplus_runs = runs - MIN(frames, runs);
}

/* The frame shows the tier only of the function that runs in it, and not of its callers. */
static void note_tier(struct php_process *php, const struct physical_frame *frame, size_t start,
		      size_t end)
{
	bool is_compiled_frame = is_compiled(frame) || (!frame->is_leaf && is_compiled(frame - 1));
	const struct jit_code *logged =
		frame->where.is_in_jit_code ? cached_pc_location(&frame->where).code : NULL;
	struct vm_frame *calls = php->vm.merge.calls.items;

	/* Compiled code keeps no track of its opline between calls. */
	if (is_compiled_frame && !start)
		*calls = (struct vm_frame){ calls->function };
	while (start < end && php->chain.calls.items[start].flags & PHP_FRAME_INTERNAL)
		start++;
	if (start == end)
		return;
	calls[start].tier = is_compiled_frame ? "compiled" : "interpreted";
	/* A log knows the extent of the code, and its kind. */
	if (logged && !text_after(logged->name, PHP_STUB_PREFIX)) {
		calls[start].tier =
			text_after(logged->name, PHP_TRACE_PREFIX) ? "trace" : "function";
		calls[start].code = NULL;
		calls[start].owns_frame = true;
	}
}

static void place_runs(struct php_process *php, struct alignment alignment, bool is_on_own_stack)
{
	struct vm_merge *merge = &php->vm.merge;
	const struct physical_stack *stack = merge->stack;
	size_t next = merge->next_call;

	for (size_t i = 0; i < stack->frames.count && i < merge->cut; i++) {
		const struct physical_frame *frame = &stack->frames.items[i];
		bool is_done = next == merge->calls.count;
		size_t start = next;

		/* A fiber's outermost frame is made up. Its resumer is on another stack. */
		if (is_on_own_stack && stack->is_whole && !frame->cfa) {
			merge->cut = next && is_done && merge->is_whole ? merge->cut : i;
		} else if (is_done) {
			merge->cut = !merge->is_whole && holds_run(php, frame) ? i : merge->cut;
		} else if (next < alignment.end && holds_run(php, frame) &&
			   !(alignment.idle_frames && alignment.idle_frames--)) {
			for (size_t runs = 0; runs <= alignment.surplus_runs; runs++)
				next = end_of_run(&php->chain, next, alignment.end);
			alignment.surplus_runs = 0;
			note_tier(php, frame, start, next);
			*array_add(&merge->runs) = (struct vm_run){ next, i, i, i };
		}
	}
}

void php_begin(struct vm *vm, const struct sample *sample, const struct physical_stack *stack)
{
	struct php_process *php = php_process_of(vm);
	struct php_chain *chain = &php->chain;
	const struct sample_section *section = sample_section(sample, PHP_FRAMES);
	size_t frames = survey_frames(php);

	if (frames)
		php->thread = sample->tid;
	/* Some call runs in the interpreter's frame, even if BPF was not yet looking for it. */
	if (section->tag != PHP_FRAMES || sample->tid != php->thread) {
		for (size_t i = 0; i < stack->frames.count; i++)
			if (is_interpreter(php, &stack->frames.items[i]))
				vm_merge_add_unknown(&vm->merge, i);
		return;
	}
	php_chain_read(chain, vm, php->build->layout, section);
	vm->merge.is_whole = chain->is_whole;
	for (size_t i = 0; i < chain->calls.count; i++) {
		struct php_activation call = chain->calls.items[i];
		uint32_t offset = call.line ? call.line - call.function->start.line : UINT32_MAX;

		*array_add(&vm->merge.calls) =
			vm_frame_in(call.function, offset, vm->context->options.with_lines);
	}

	struct alignment alignment = { !sample->stack_base && chain->fiber_depth
					       ? chain->fiber_depth
					       : chain->calls.count };

	if (stack->is_whole && (chain->is_whole || alignment.end < chain->calls.count))
		align_at_root(php, frames, &alignment);
	place_runs(php, alignment, !sample->stack_base);
}
