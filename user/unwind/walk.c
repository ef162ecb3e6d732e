#include "unwind/walk.h"

#include "arch/frame.h"

/* A step goes up the stack, or onto another stack that the walk has not yet been on. */
static bool makes_progress(const struct walk *walk, const struct cfi_rule *rule, uint64_t to)
{
	uint64_t from = walk->frame->registers.value[REG_SP];
	bool is_in_register = rule->registers[REG_PC].kind == CFI_IS_REGISTER;

	/* In a frame that is returned to, the link register holds that frame's own pc. */
	if (is_in_register && (walk->frame->where.is_return || walk->frame->is_planted) &&
	    rule->registers[REG_PC].base == ARCH_RETURN_COLUMN)
		return false;
	if (to == from)
		return is_in_register && !walk->frame->where.is_return;
	for (unsigned i = 0; i <= walk->switches; i++)
		if (to >= walk->visited[i].low && to <= walk->visited[i].high)
			return false;
	if (to > from)
		return true;
	return walk->switches < MAX_STACK_SWITCHES &&
	       (rule->is_signal_frame || !stack_copy_is_contiguous(&walk->stack, from, to));
}

static void record_progress(struct walk *walk, uint64_t sp)
{
	/* A goroutine's stack has no known base, and ends as a coroutine's does. */
	if (walk->is_go && !stack_copy_is_contiguous(&walk->stack, sp, sp))
		walk->stack_base = 0;
	if (sp < walk->visited[walk->switches].high)
		walk->visited[++walk->switches].low = sp;
	walk->visited[walk->switches].high = sp;
}

static bool find_pc(const struct walk *walk, struct frame_state *frame, bool is_return)
{
	return frame_cache_find(&frame->where, walk->frame->where.cache,
				frame->registers.value[REG_PC], is_return);
}

/* Not every machine's trampoline has a rule in a file, but its code gives it away. */
static bool is_signal_trampoline(const struct cached_pc *where)
{
	const struct cfi_rule *rule = cached_pc_file_rule(where);
	enum cfi_inference trust;

	if (!rule && where->is_in_module)
		rule = cached_pc_inferred_rule(where, &trust);
	return rule && rule->is_signal_frame;
}

/*
 * Considers a return address that no call put there. JITs push addresses of their own making,
 * signal handlers return to a trampoline, and a coroutine's stack starts with a made-up frame.
 */
static bool accept_planted(const struct walk *walk, struct frame_state *caller)
{
	struct frame_state planted = *caller;

	planted.is_planted = true;
	if (!find_pc(walk, &planted, false))
		return false;

	/* A VM's own routines lie in its file too, but have no rules. */
	bool is_within_vm = planted.where.cache->process->calls_from_frames &&
			    !cached_pc_file_rule(&planted.where) &&
			    !cached_pc_file_rule(&walk->frame->where);

	if (!planted.where.is_in_jit_code && !is_within_vm &&
	    (walk->stack_base || !planted.where.is_in_module) &&
	    !is_signal_trampoline(&planted.where))
		return false;
	*caller = planted;
	return true;
}

static bool accept_signal_frame(const struct walk *walk, struct frame_state *caller)
{
	struct frame_state planted = *caller;

	planted.is_planted = true;
	if (!caller->where.is_in_module || !find_pc(walk, &planted, false) ||
	    !is_signal_trampoline(&planted.where))
		return false;
	*caller = planted;
	return true;
}

/* Whether a return address that a sure rule gave needs no further thought. */
static inline bool is_plainly_returned_to(const struct cached_pc *where)
{
	/* Inside a JIT function the name is the same either way, and its bytes may be fake. */
	return (where->is_in_jit_code ? !where->entry->ends_jit_code : is_framed_vm_code(where)) ||
	       cached_pc_follows_call(where) == ANSWER_YES;
}

/* `guessed` is the caller's registers if they rest on a guess, and otherwise NULL. */
static inline enum answer ask_vm(struct walk *walk, const struct cached_pc *where,
				 const struct registers *guessed)
{
	struct rule_source *source = walk->rule_source;

	if (!source || (where->is_in_module && walk->frame->where.is_in_module))
		return ANSWER_UNKNOWN;
	return source->is_caller(source, walk->frame->registers.value[REG_PC], where, guessed,
				 &walk->stack.memory);
}

static bool is_believable(struct walk *walk, struct frame_state *caller, bool is_guess)
{
	const struct cached_pc *where = &caller->where;

	if (!find_pc(walk, caller, true))
		return false;

	enum answer is_caller = ask_vm(walk, where, is_guess ? &caller->registers : NULL);

	if (is_caller != ANSWER_UNKNOWN)
		return is_caller == ANSWER_YES;
	if (is_guess)
		return cached_pc_follows_call(&caller->where) == ANSWER_YES ||
		       accept_signal_frame(walk, caller);
	if (is_plainly_returned_to(where) || (cached_pc_follows_call(where) == ANSWER_UNKNOWN &&
					      (where->is_in_jit_code || where->is_in_module)))
		return true;
	/* Only a file's bytes are sure enough to refuse a frame by. */
	return accept_planted(walk, caller) || where->is_in_jit_code || !where->is_in_module;
}

/* Go's rules do not mention the frame pointer, though its functions do save it. */
static void restore_frame_pointer(struct walk *walk, const struct cfi_rule *rule,
				  struct frame_state *caller)
{
	const struct registers *callee = &walk->frame->registers;
	uint64_t record, fp;

	if (!registers_get(callee, REG_FP, &record) ||
	    !arch_is_frame_record(record, callee->value[REG_SP], caller->registers.value[REG_SP]))
		return;
	if (!(rule->specified & REGISTER_BIT(REG_FP)) &&
	    cfi_memory_read(&walk->stack.memory, record, &fp))
		registers_set(&caller->registers, REG_FP, fp);
	caller->ends_chain = registers_get(&caller->registers, REG_FP, &fp) && !fp;
}

/* Only a rule that is sure, and was the first choice, will be chosen here again. */
static void keep_short_form(const struct walk *walk, const struct cfi_rule *rule)
{
	const struct frame_state *frame = walk->frame;

	if (walk->tries > 1 || !frame->where.is_return || walk->is_trial ||
	    rule->is_cfa_lower_bound)
		return;

	struct short_rule brief = short_rule_of(rule);

	if (brief.pc &&
	    (brief.fp || walk->caller->registers.value[REG_FP] == frame->registers.value[REG_FP]))
		cached_pc_keep_short_rule(&frame->where, brief);
}

/* Whether a register that a physical frame keeps was to come from another, and could not. */
static bool loses_kept_register(const struct cfi_rule *rule, const struct registers *caller)
{
	return (rule->registers[REG_FP].kind >= CFI_IS_REGISTER &&
		!(caller->known & REGISTER_BIT(REG_FP))) ||
	       (rule->registers[REG_VM_STATE].kind >= CFI_IS_REGISTER &&
		!(caller->known & REGISTER_BIT(REG_VM_STATE)));
}

enum outcome walk_try_rule(struct walk *walk, const struct cfi_rule *rule, bool is_guess)
{
	struct frame_state *caller = walk->caller;

	if (!rule)
		return REJECTED;
	walk->tries++;
	if (walk->frame->is_sp_lower_bound && !cfi_rule_recover_sp(rule, &walk->frame->registers))
		return REJECTED;
	caller->is_planted = caller->ends_chain = false;
	caller->is_sp_lower_bound = rule->is_cfa_lower_bound;
	walk->stack.ran_out = false;

	bool is_applied = cfi_rule_apply(rule, &walk->frame->registers, &walk->stack.memory,
					 &caller->registers);

	if (walk->has_lost_registers &&
	    (!is_applied || loses_kept_register(rule, &caller->registers)) &&
	    !short_rule_of(rule).pc)
		*walk->misses_registers = true;
	if (!is_applied)
		return walk->stack.ran_out ? RAN_OUT : REJECTED;
	if (!makes_progress(walk, rule, caller->registers.value[REG_SP]) ||
	    !(rule->is_signal_frame ? find_pc(walk, caller, false)
				    : is_believable(walk, caller, is_guess)))
		return REJECTED;
	restore_frame_pointer(walk, rule, caller);
	if (!is_guess)
		keep_short_form(walk, rule);
	record_progress(walk, caller->registers.value[REG_SP]);
	stack_copy_prefetch(&walk->stack, caller->registers.value[REG_SP]);
	walk->caller = walk->frame;
	walk->frame = caller;
	return STEPPED;
}

static register_mask known_after(register_mask known, unsigned number, int16_t slot)
{
	return slot == SHORT_RULE_LOST ? 0 : (slot ? REGISTERS_ALL : known) & REGISTER_BIT(number);
}

bool walk_step_as_before(struct walk *walk)
{
	struct frame_state *frame = walk->frame;
	const struct short_rule *rule = cached_pc_short_rule(&frame->where);
	uint64_t *values = frame->registers.value;
	register_mask known = frame->registers.known;
	struct short_registers caller = { 0, values[REG_SP],
					  known & REGISTER_BIT(REG_FP) ? values[REG_FP] : 0,
					  values[REG_VM_STATE] };
	struct cached_pc where;

	if (!rule || !walk->misses_registers || walk->switches || frame->is_sp_lower_bound ||
	    !short_rule_apply(*rule, &walk->stack.memory, &caller) || caller.sp <= values[REG_SP])
		return false;
	/* restore_frame_pointer() has more to say of these. */
	if ((!rule->fp || !caller.fp) &&
	    arch_is_frame_record(values[REG_FP], values[REG_SP], caller.sp))
		return false;
	stack_copy_prefetch(&walk->stack, caller.sp);
	if (!frame_cache_find(&where, frame->where.cache, caller.pc, true))
		return false;

	enum answer is_caller = ask_vm(walk, &where, NULL);

	if (is_caller == ANSWER_UNKNOWN ? !is_plainly_returned_to(&where) : is_caller == ANSWER_NO)
		return false;
	values[REG_PC] = caller.pc;
	values[REG_SP] = walk->visited[0].high = caller.sp;
	values[REG_FP] = caller.fp;
	values[REG_VM_STATE] = caller.vm_register;
	frame->registers.known = REGISTER_BIT(REG_PC) | REGISTER_BIT(REG_SP) |
				 known_after(known, REG_FP, rule->fp) |
				 known_after(known, REG_VM_STATE, rule->vm_register);
	frame->where = where;
	frame->ends_chain = false;
	walk->has_lost_registers = true;
	return true;
}
