/*
 * Putting each run of PHP calls in place of the physical frame that it runs in.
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
/* Sets the ids of logged code apart from those of functions. */
#define LOGGED_CODE_ID (1ULL << 63)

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
	const struct physical_stack *stack = php->merge.stack;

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
	const struct physical_stack *stack = php->merge.stack;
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

static size_t end_of_run(const struct php_process *php, size_t start)
{
	while (start < php->merge.end &&
	       !(php->chain.calls.items[start++].flags & PHP_FRAME_ENTERS))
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

static void align_at_root(struct php_process *php, size_t frames)
{
	struct php_merge *merge = &php->merge;
	size_t runs = count_runs(&php->chain, merge->end);

	if (runs > frames && is_about_to_start(&php->chain)) {
		merge->next = end_of_run(php, 0);
		runs--;
	}
	merge->idle_frames = frames - MIN(frames, runs);
	merge->surplus_runs = runs - MIN(frames, runs);
}

void php_begin(struct vm *vm, const struct sample *sample, const struct physical_stack *stack)
{
	struct php_process *php = php_process_of(vm);
	struct php_merge *merge = &php->merge;
	struct php_chain *chain = &php->chain;
	const struct sample_section *section = sample_section(sample, PHP_FRAMES);

	*merge = (struct php_merge){ .stack = stack, .is_on_own_stack = !sample->stack_base };

	size_t frames = survey_frames(php);

	if (frames)
		php->thread = sample->tid;
	merge->has_chain = section->tag == PHP_FRAMES && sample->tid == php->thread;
	if (!merge->has_chain)
		return;
	php_chain_read(chain, &php->engine, section);
	array_reserve(&php->codes, chain->calls.count);
	merge->end = merge->is_on_own_stack && chain->fiber_depth ? chain->fiber_depth
								  : chain->calls.count;
	if (stack->is_whole && (chain->is_whole || merge->end < chain->calls.count))
		align_at_root(php, frames);
}

/* The opcodes may be gone by now, so a function's "code" has an offset for each of its lines. */
static struct vm_code code_of(const struct php_activation *call)
{
	return (struct vm_code){ .id = call->function->id,
				 .size = call->function->line_count,
				 .offset = call->line - call->function->first_line,
				 .is_bytecode = true,
				 .is_by_line = true,
				 .source = call->function };
}

void php_list_lines(struct vm *vm, const struct vm_code *code, vm_line_visitor *visitor,
		    void *context)
{
	const struct php_function *function = code->source;

	(void)vm;
	for (uint32_t i = 0; function && i < function->line_count; i++)
		visitor(&(struct vm_line){ i, function->first_line + i, function->file }, context);
}

static struct vm_frame describe(struct php_process *php, size_t index)
{
	const struct php_activation *call = &php->chain.calls.items[index];
	const struct vm_options *options = &php->context->options;

	if (!call->function)
		return (struct vm_frame){ 0 };

	struct vm_frame frame = { call->function->id, PHP_NAME_PREFIX, call->function->name };

	if (call->line && options->with_lines) {
		frame.file = call->function->file;
		frame.line = call->line;
	}
	if (call->line && options->with_code) {
		php->codes.items[index] = code_of(call);
		frame.code = &php->codes.items[index];
	}
	return frame;
}

static void add_calls(struct php_process *php, size_t end, struct vm_expansion *out)
{
	struct php_merge *merge = &php->merge;

	while (merge->next < end && out->count < out->room)
		out->frames[out->count++] = describe(php, merge->next++);
	out->is_cut = merge->next < end || (end == php->chain.calls.count && !php->chain.is_whole);
}

/* A log knows the extent of the code in which the frame at `index` runs, and its kind. */
static void add_logged_code(const struct cached_pc *where, size_t index, struct vm_expansion *out)
{
	const struct jit_code *code = cached_pc_location(where).code;

	if (!code || text_after(code->name, PHP_STUB_PREFIX))
		return;
	out->frames[index].tier = text_after(code->name, PHP_TRACE_PREFIX) ? "trace" : "function";
	out->code_frames = index + 1;
	out->code = (struct vm_code){ .id = LOGGED_CODE_ID | code->offset,
				      .address = code->address,
				      .size = (uint32_t)code->size,
				      .offset = (uint32_t)(where->address - code->address) };
}

static void add_run(struct php_process *php, const struct physical_frame *frame,
		    struct vm_expansion *out)
{
	bool is_compiled_frame = is_compiled(frame) || (!frame->is_leaf && is_compiled(frame - 1));
	struct php_merge *merge = &php->merge;
	struct php_activation *calls = php->chain.calls.items;
	size_t start = merge->next, end = end_of_run(php, start), running = start;

	for (; merge->surplus_runs; merge->surplus_runs--)
		end = end_of_run(php, end);
	/* Compiled code keeps no track of its opline between calls. */
	if (is_compiled_frame && !start)
		calls->line = 0;
	add_calls(php, end, out);
	/* The frame shows the tier only of the function that runs in it, and not of its callers. */
	while (running < end && calls[running].flags & PHP_FRAME_INTERNAL)
		running++;
	if (running >= merge->next)
		return;
	out->frames[running - start].tier = is_compiled_frame ? "compiled" : "interpreted";
	if (frame->where.is_in_jit_code)
		add_logged_code(&frame->where, running - start, out);
}

bool php_expand(struct vm *vm, const struct physical_frame *frame, struct vm_expansion *out)
{
	struct php_process *php = php_process_of(vm);
	struct php_merge *merge = &php->merge;
	const struct physical_stack *stack = merge->stack;
	bool is_done = merge->next == php->chain.calls.count;

	/* Some call runs in the interpreter's frame, even if BPF was not yet looking for it. */
	if (!merge->has_chain) {
		if (is_interpreter(php, frame))
			out->frames[out->count++] = (struct vm_frame){ 0 };
		return out->count > 0;
	}
	/* A fiber's outermost frame is made up. What resumed the fiber is on another stack. */
	if (merge->is_on_own_stack && stack->is_whole && !frame->cfa)
		return out->is_cut = !merge->next || !is_done || !php->chain.is_whole;
	if (is_done)
		return out->is_cut = !php->chain.is_whole && holds_run(php, frame);
	if (!holds_run(php, frame) || merge->next >= merge->end)
		return false;
	if (merge->idle_frames) {
		merge->idle_frames--;
		return false;
	}
	add_run(php, frame, out);
	return true;
}

void php_expand_rest(struct vm *vm, struct vm_expansion *out)
{
	struct php_process *php = php_process_of(vm);

	if (php->merge.has_chain)
		add_calls(php, php->chain.calls.count, out);
}
