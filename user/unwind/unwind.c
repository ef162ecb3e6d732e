#include "unwind/unwind.h"

#include "arch/frame.h"
#include "unwind/step.h"

/*
 * Whether no return address lies between a file's leaf and its stack's base. That is so in a thread
 * that clone() has just made. The rule for that code, if there is one, is the parent's.
 */
static bool is_stack_empty(struct walk *walk, const struct physical_frame *leaf)
{
	struct cached_pc caller;
	uint64_t word;

	if (!leaf->where.is_in_module || walk->stack.sample->flags & SAMPLE_IS_32_BIT ||
	    walk->stack_base - leaf->sp > ARCH_THREAD_BASE_REACH)
		return false;
	for (uint64_t at = leaf->sp; at < walk->stack_base; at += WORD_SIZE) {
		if (!cfi_memory_read(&walk->stack.memory, at, &word))
			return false;
		word = arch_strip_return_address(word);
		if (walk_is_executable(walk, word) &&
		    frame_cache_find(&caller, leaf->where.cache, word, true) &&
		    cached_pc_follows_call(&caller) != ANSWER_NO)
			return false;
	}
	return true;
}

static struct physical_frame describe(const struct frame_state *frame, bool is_leaf)
{
	struct physical_frame physical = {
		.where = frame->where,
		.pc = frame->registers.value[REG_PC],
		.sp = frame->registers.value[REG_SP],
		.is_leaf = is_leaf,
	};

	registers_get(&frame->registers, REG_FP, &physical.fp);
	registers_get(&frame->registers, REG_VM_STATE, &physical.vm_register);
	return physical;
}

/* `misses_registers` is as in struct walk. */
static void walk_stack(const struct sample *sample, struct frame_cache *cache, size_t max_depth,
		       struct physical_stack *stack, bool *misses_registers)
{
	struct frame_state states[2] = { { .registers.known = REGISTERS_ALL } };
	struct walk walk = { .rule_source = cache->process->rule_source,
			     .stack_base = sample->stack_base,
			     .misses_registers = misses_registers,
			     .is_go = cache->process->go_slot,
			     .frame = &states[0],
			     .caller = &states[1] };
	struct physical_frame *frames = array_reserve(&stack->frames, max_depth);
	enum outcome outcome = STEPPED;
	size_t depth;

	memcpy(walk.frame->registers.value, sample->registers, sizeof(sample->registers));
	stack_copy_init(&walk.stack, sample);
	cfi_rule_init_frame_pointer(&walk.frame_pointer_rule);
	walk.visited[0].low = walk.visited[0].high = sample->registers[REG_SP];
	frame_cache_find(&walk.frame->where, cache, sample->registers[REG_PC], false);
	for (depth = 0; outcome == STEPPED && depth < max_depth; depth++) {
		frames[depth] = describe(walk.frame, depth == 0);
		if (!walk_step_as_before(&walk))
			outcome = sample->flags & SAMPLE_IS_32_BIT ? REJECTED : walk_step(&walk);
		if (outcome == STEPPED)
			frames[depth].cfa = walk.frame->registers.value[REG_SP];
	}
	if (outcome != AT_ROOT && is_stack_empty(&walk, frames)) {
		depth = 1;
		outcome = AT_ROOT;
	}
	stack->frames.count = depth;
	stack->is_whole = outcome == AT_ROOT;
	if (walk.rule_source)
		stack->last_registers = walk.frame->registers;
}

void unwind(const struct sample *sample, struct process *process, struct frame_cache *cache,
	    size_t max_depth, struct physical_stack *stack)
{
	/* Go's rules depend on more than the stack, so they have no short form. */
	bool misses_registers =
		process->go_slot || (process->rule_source && process->rule_source->needs_registers);

	frame_cache_begin(cache, process, sample->time);
	if (!misses_registers)
		walk_stack(sample, cache, max_depth, stack, &misses_registers);
	if (misses_registers)
		walk_stack(sample, cache, max_depth, stack, NULL);
}
