/* From a sample to the calls of the Erlang process that its thread was running. */
#include "runtimes/erlang/functions.h"
#include "runtimes/erlang/source.h"
#include "unwind/stack_copy.h"

/* What the emulator logs its loop as. It stands for all work that no function has asked for. */
#define SCHEDULER "global::process_main"
/* The frames of the emulator that a dirty scheduler's thread always has. */
#define DIRTY_THREAD_FRAMES 3
/* A built-in function that fails pushes where its call began, in place of where it would return. */
#define LONGEST_CALL 32

struct chain {
	struct erlang_process *erlang;
	struct vm_merge *merge;
	const struct sample *sample;
	const struct erlang_stack *stack; /* NULL if the sample has none */
	const struct erlang_load *loads;
	size_t load_count;
	struct erlang_module *modules[ERLANG_LOADS]; /* of each load, once it has been found */
	const struct erlang_word *word, *end;	     /* those that are left */
	uint64_t top;				     /* of the stack that is left */
};

/* Where an address is. */
struct place {
	uint64_t address;
	bool is_return;
	bool is_call; /* and not in a routine, or in a module's stubs or its functions' headers */
	struct erlang_function *function; /* NULL if it has gone unread */
};

static struct chain chain_of(struct erlang_process *erlang, const struct sample *sample)
{
	const struct sample_section *stack = sample_section(sample, ERLANG_STACK);
	const struct sample_section *words = sample_section(sample, ERLANG_WORDS);
	struct chain chain = { erlang, &erlang->vm.merge, sample,
			       .word = (const void *)words->bytes };

	chain.end = chain.word + words->size / sizeof(*chain.word);
	if (stack->size >= sizeof(*chain.stack)) {
		chain.stack = (const void *)stack->bytes;
		chain.loads = (const void *)(chain.stack + 1);
		chain.load_count = MIN((stack->size - sizeof(*chain.stack)) / sizeof(*chain.loads),
				       ERLANG_LOADS);
	}
	return chain;
}

/* Gives `load_count` if it is in none. */
static size_t find_load(const struct chain *chain, uint64_t address)
{
	size_t i = 0;

	while (i < chain->load_count && address - chain->loads[i].start >= chain->loads[i].size)
		i++;
	return i;
}

static struct place find_place(struct chain *chain, uint64_t address, bool is_return)
{
	struct place place = { address, is_return };
	uint64_t within = address - is_return;
	size_t load = find_load(chain, within);

	if (load == chain->load_count) {
		place.is_call = address && chain->stack && chain->stack->lacks_loads &&
				!erlang_code_has(&chain->erlang->routines, within);
		return place;
	}
	if (!chain->modules[load])
		chain->modules[load] = erlang_module_find(chain->erlang, &chain->loads[load]);

	struct erlang_module *module = chain->modules[load];
	size_t index = module ? erlang_module_search(module, within) : 0;

	place.is_call = !module ||
			(index < module->function_count &&
			 within - module->starts[index] >= sizeof(struct erlang_function_header));
	if (module && index < module->function_count)
		place.function = erlang_module_function(module, index);
	return place;
}

static struct vm_frame *add_call(struct chain *chain, const struct place *place)
{
	struct vm_frame *frame = array_add(&chain->merge->calls);
	struct erlang_function *function = place->function;
	uint64_t within = place->address - place->is_return;

	*frame = (struct vm_frame){ function ? &function->shown : NULL };
	if (!function || !place->is_call)
		return frame;
	frame->code = &function->shown.code;
	frame->offset = (uint32_t)(within - frame->code->start);
	if (chain->erlang->vm.context->options.with_lines) {
		struct vm_line line = erlang_source_line(function, within);

		frame->line = line.number;
		frame->file = line.number ? line.file : NULL;
	}
	return frame;
}

static void skip_to(struct chain *chain, uint64_t top)
{
	chain->top = top;
	while (chain->word < chain->end && chain->word->address < top)
		chain->word++;
}

static bool has_word(const struct chain *chain)
{
	return chain->word < chain->end && chain->word->value != chain->erlang->exit;
}

static bool is_on_top(const struct chain *chain)
{
	return chain->word < chain->end && chain->word->address == chain->top;
}

/* Adds the call that a return address is in, if it is in one. */
static void add_caller(struct chain *chain, uint64_t address)
{
	struct place place = find_place(chain, address, true);

	if (place.is_call)
		add_call(chain, &place);
}

static int32_t frame_size_at(const struct place *place)
{
	return place->function ? erlang_function_frame_size(place->function, place->address,
							    place->is_return)
			       : FRAME_UNKNOWN;
}

/*
 * Adds the innermost call, and moves past its frame. Fails if its caller cannot be told. `link` is
 * the return address of a function that has not put it on the stack; or 0.
 */
static bool add_innermost(struct chain *chain, const struct place *place, uint64_t link)
{
	int32_t size = frame_size_at(place);

	add_call(chain, place);
	if (size > 0) {
		skip_to(chain, chain->top + (uint32_t)size - WORD_SIZE);
		return is_on_top(chain);
	}
	if (size || !link)
		return size == FRAME_FILLED;
	add_caller(chain, link);
	return true;
}

/* The innermost function is the one that the stack first returns to. */
static bool add_innermost_from_stack(struct chain *chain)
{
	while (has_word(chain)) {
		struct place place = find_place(chain, chain->word->value, true);

		chain->top = chain->word++->address + WORD_SIZE;
		if (place.is_call)
			return add_innermost(chain, &place, 0);
	}
	return true;
}

/*
 * Where a call pushes nothing, a routine has its return address in the link register or in a frame
 * record on the C stack, unless it has put it on the process's stack. Gives 0 for none.
 */
static uint64_t find_routines_link(struct chain *chain, const struct physical_frame *frame)
{
	if (ARCH_CALL_PUSHES)
		return 0;

	uint64_t base = chain->stack->native_base, link = 0;
	struct stack_copy copy;

	stack_copy_init(&copy, chain->sample);
	if (frame->sp < base)
		link = stack_copy_word(&copy, base - WORD_SIZE);
	else if (frame->is_leaf)
		link = chain->sample->registers[ARCH_RETURN_COLUMN];
	return is_on_top(chain) && link - chain->word->value <= LONGEST_CALL ? 0 : link;
}

static bool add_innermost_at(struct chain *chain, const struct physical_frame *frame,
			     const struct place *place)
{
	if (place->is_call && frame_size_at(place) != FRAME_NONE) {
		bool goes_on = add_innermost(
			chain, place,
			frame->is_leaf ? chain->sample->registers[ARCH_RETURN_COLUMN] : 0);

		chain->merge->calls.items[0].owns_frame = place->function;
		return goes_on;
	}

	struct place linked = find_place(chain, find_routines_link(chain, frame), true);

	return linked.address && linked.is_call ? add_innermost(chain, &linked, 0)
						: add_innermost_from_stack(chain);
}

/* Returns the stack's top at a frame of generated code, or 0. */
static uint64_t find_top(struct chain *chain, const struct physical_frame *frame,
			 const struct place *place)
{
	const struct erlang_stack *stack = chain->stack;
	const struct erlang_code *code = &chain->erlang->routines;
	uint64_t top = 0;

	if (ERLANG_REG_STACK == REG_SP && frame->sp != stack->native_base &&
	    frame->sp >= stack->heap_end && frame->sp <= stack->bottom)
		return frame->sp;
	if (place->function && place->is_call && frame_size_at(place) != FRAME_UNKNOWN)
		code = &place->function->code;
	if (erlang_code_reloads_stack(code, frame->pc))
		return stack->top;
	registers_get(&chain->merge->stack->last_registers, ERLANG_REG_SAVED_STACK, &top);
	return top;
}

/* Keeps the words from `top` on, as far as none is missing. */
static void choose_words(struct chain *chain, uint64_t top)
{
	const struct erlang_stack *stack = chain->stack;
	uint64_t end = 0;

	for (const struct erlang_range *run = stack->runs; run < stack->runs + ERLANG_RUNS; run++)
		if (top && run->start <= top && top <= run->end)
			end = run->end;
	skip_to(chain, top);
	while (chain->end > chain->word && chain->end[-1].address >= end)
		chain->end--;
}

/* `frame` is the one in generated code; or NULL, if the process has its top. */
static void add_calls(struct chain *chain, const struct physical_frame *frame)
{
	const struct erlang_stack *stack = chain->stack;
	struct place place = frame ? find_place(chain, frame->pc, frame->where.is_return)
				   : find_place(chain, stack->resume_address, false);
	bool goes_on = true;

	choose_words(chain, frame && !stack->nif ? find_top(chain, frame, &place) : stack->top);
	if (stack->nif) {
		struct place nif = find_place(chain, stack->nif, false);

		nif.is_call = false;
		add_call(chain, &nif);
	} else if (frame) {
		goes_on = add_innermost_at(chain, frame, &place);
	} else if (place.is_call) {
		goes_on = add_innermost(chain, &place, 0);
	}
	for (; goes_on && has_word(chain); chain->word++)
		add_caller(chain, chain->word->value);
	/* The first function may have taken the exit's address off the stack. */
	chain->merge->is_whole =
		goes_on && (chain->word < chain->end || chain->top == stack->bottom);
}

/* Gives the frame of a dirty scheduler's loop, or the count of frames if it is not known. */
static size_t find_dirty_loop(const struct vm *vm, const struct physical_stack *stack)
{
	size_t found = 0;

	for (size_t i = stack->frames.count; stack->is_whole && i-- > 0;)
		if (cached_pc_location(&stack->frames.items[i].where).module == vm->module &&
		    ++found == DIRTY_THREAD_FRAMES)
			return i;
	return stack->frames.count;
}

static bool is_generated(const struct erlang_process *erlang, const struct cached_pc *where)
{
	if (where->is_in_module || !erlang->routines.size)
		return false;
	if (erlang_code_has(&erlang->routines, where->address))
		return true;

	const struct mapping *own = mapping_of(timeline_find_past(
		&erlang->vm.process->space, erlang->loop.start, where->cache->time));
	const struct mapping *mapping = cached_pc_location(where).mapping;

	/* The emulator mostly maps its code twice, which tells it from that of a JIT in a NIF. */
	return mapping && own && mapping->is_shared == own->is_shared;
}

static void add_run(struct chain *chain, size_t place)
{
	struct vm_merge *merge = chain->merge;

	if (!merge->calls.count && merge->is_whole)
		*array_add(&merge->calls) =
			(struct vm_frame){ vm_routine(&chain->erlang->vm.cache, SCHEDULER) };
	if (merge->calls.count || merge->is_whole)
		*array_add(&merge->runs) = (struct vm_run){ merge->calls.count, place, place,
							    merge->stack->frames.count - 1 };
	else
		vm_merge_add_unknown(merge, place);
}

void erlang_begin(struct vm *vm, const struct sample *sample, const struct physical_stack *stack)
{
	struct erlang_process *erlang = erlang_process_of(vm);
	struct chain chain = chain_of(erlang, sample);
	size_t count = stack->frames.count, place = count - 1;
	const struct physical_frame *last = &stack->frames.items[place];
	bool has_process = chain.stack && chain.stack->bottom;

	if (is_generated(erlang, &last->where)) {
		if (has_process && !erlang_range_has(&erlang->loop, last->pc))
			add_calls(&chain, last);
		else
			vm->merge.is_whole =
				chain.stack || erlang_range_has(&erlang->loop, last->pc);
		add_run(&chain, place);
	} else if (has_process && (chain.stack->is_dirty || chain.stack->nif)) {
		place = chain.stack->is_dirty ? find_dirty_loop(vm, stack) : count;
		add_calls(&chain, NULL);
		/* If the native frames have ended early, the calls are shown beyond them. */
		if (place < count && vm->merge.calls.count)
			add_run(&chain, place);
	}
}

void erlang_read_ahead(struct erlang_process *erlang, const struct sample *sample)
{
	struct chain chain = chain_of(erlang, sample);
	struct place place = find_place(&chain, sample->registers[REG_PC], false);

	for (;; place = find_place(&chain, chain.word++->value, true)) {
		if (place.is_call)
			frame_size_at(&place);
		if (chain.word == chain.end)
			break;
	}
}

static enum rule_offer offer(struct rule_source *source, const struct cached_pc *where,
			     const struct registers *frame, unsigned attempt, struct cfi_rule *rule)
{
	(void)frame, (void)attempt, (void)rule;
	return is_generated(CONTAINER_OF(source, struct erlang_process, rules), where)
		       ? RULE_ROOT
		       : RULE_NOT_CLAIMED;
}

static enum answer is_caller(struct rule_source *source, uint64_t callee,
			     const struct cached_pc *where, const struct registers *guessed,
			     struct cfi_memory *stack)
{
	(void)callee, (void)stack;
	return !guessed && is_generated(CONTAINER_OF(source, struct erlang_process, rules), where)
		       ? ANSWER_YES
		       : ANSWER_UNKNOWN;
}

const struct rule_source erlang_rule_source = {
	.offer = offer,
	.is_caller = is_caller,
	.needs_registers = ERLANG_REG_SAVED_STACK != REG_FP,
};
