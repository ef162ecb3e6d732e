#include "unwind/step.h"

/* How near its base a stack ends. */
#define BASE_REACH 128
/* How much a trace, and the code that leaves it, may have pushed on an interpreter's frame. */
#define MAX_PUSHED 1536
#define MAX_TRIAL_STEPS 4096
#define MAX_FRAME MIB
/* A record that is further up than this is believed only of a function that is seen to make one. */
#define MAX_UNPROVEN (8 * KIB)

static bool is_near_base(const struct walk *walk, uint64_t reach)
{
	uint64_t base = walk->stack_base;

	return base && walk->frame->registers.value[REG_SP] + reach >= base;
}

/* For outermost frames that have no rule to say so. */
static bool looks_like_root(const struct walk *walk)
{
	const struct frame_state *frame = walk->frame;

	if (!walk->stack_base)
		return frame->ends_chain || frame->is_planted;
	return is_near_base(walk, BASE_REACH) || (frame->ends_chain && frame->where.is_in_module &&
						  is_near_base(walk, ARCH_THREAD_BASE_REACH));
}

static enum outcome try_inference(struct walk *walk, bool is_guess)
{
	enum cfi_inference trust;
	const struct cfi_rule *rule = cached_pc_inferred_rule(&walk->frame->where, &trust);

	return walk_try_rule(walk, rule, is_guess || trust != CFI_INFERRED_EXACTLY);
}

/* A walk that only finds out where a frame would lead. */
struct trial {
	struct walk walk;
	struct frame_state states[2];
};

/* Goes to the caller that `rule` gives, and leaves `walk` as it was. */
static bool trial_begin(struct trial *trial, const struct walk *walk, const struct cfi_rule *rule)
{
	trial->walk = *walk;
	trial->states[0] = *walk->frame;
	trial->walk.frame = &trial->states[0];
	trial->walk.caller = &trial->states[1];
	trial->walk.is_trial = true;
	return walk_try_rule(&trial->walk, rule, true) == STEPPED;
}

static enum outcome foresee(const struct walk *walk, const struct cfi_rule *rule)
{
	enum outcome outcome = STEPPED;
	struct trial trial;

	if (!trial_begin(&trial, walk, rule))
		return REJECTED;
	for (unsigned steps = 0; outcome == STEPPED && steps < MAX_TRIAL_STEPS; steps++)
		outcome = walk_step(&trial.walk);
	/* A file's code with no rule would end even the true chain. */
	if (outcome == REJECTED && trial.walk.frame->where.is_in_module &&
	    !cached_pc_file_rule(&trial.walk.frame->where))
		return RAN_OUT;
	return outcome;
}

static bool find_return_address(struct walk *walk, const struct cfi_rule *rule, uint64_t *pc)
{
	struct registers caller;

	return cfi_rule_apply(rule, &walk->frame->registers, &walk->stack.memory, &caller) &&
	       registers_get(&caller, REG_PC, pc);
}

/*
 * The frame has the shape of `least`, with an unknown number of words pushed on it. A stale return
 * address among those leads nowhere, so the true one is the first that leads to the root.
 */
static enum outcome try_deeper(struct walk *walk, const struct cfi_rule *least)
{
	struct frame_cache *cache = walk->frame->where.cache;
	struct cfi_rule rule = *least;
	enum outcome outcome = REJECTED;
	uint64_t pc;

	/* On a stack with no known base, too much passes for a root. */
	if (walk->is_trial || !walk->stack_base || rule.cfa.kind != CFI_IS_REGISTER ||
	    rule.cfa.base != REG_SP || rule.cfa.offset > INT32_MAX - MAX_PUSHED)
		return REJECTED;
	for (int32_t pushed = 0; pushed <= MAX_PUSHED && outcome == REJECTED; pushed += WORD_SIZE) {
		rule.cfa.offset = least->cfa.offset + pushed;
		if (!find_return_address(walk, &rule, &pc))
			outcome = walk->stack.ran_out ? RAN_OUT : REJECTED;
		else if (code_location_find(cache->process, pc, cache->time).module)
			outcome = foresee(walk, &rule);
	}
	return outcome == AT_ROOT ? walk_try_rule(walk, &rule, true) : REJECTED;
}

/* Whether nothing gives the frame's stack pointer. Its frame pointer is then an outer frame's. */
static bool has_no_record(const struct frame_state *frame, const struct cfi_rule *rule)
{
	return frame->is_sp_lower_bound && !(rule->specified & REGISTER_BIT(REG_FP));
}

static enum outcome try_above_lower_bound(struct walk *walk, const struct cfi_rule *rule)
{
	walk->frame->is_sp_lower_bound = false;
	return try_deeper(walk, rule);
}

/* Any rule that the file has for the frame has led to no caller. */
static enum outcome try_long_search(struct walk *walk)
{
	const struct cfi_rule *refuted = cached_pc_file_rule(&walk->frame->where);
	enum cfi_inference trust;
	const struct cfi_rule *rule = cached_pc_searched_rule(&walk->frame->where, &trust);

	if (!refuted)
		return trust == CFI_INFERRED_AT_LEAST ? try_deeper(walk, rule)
						      : walk_try_rule(walk, rule, true);
	/* If the code bears the file out, it is the stack that is at fault. */
	if (trust > CFI_INFERRED_FROM_JUMP && !memcmp(&rule->cfa, &refuted->cfa, sizeof(rule->cfa)))
		return REJECTED;
	/* An interpreter that was written by hand has one rule for all its code. */
	return try_deeper(walk, refuted);
}

/* A file's function may make a frame, and yet leave an outer frame's pointer in place. */
static enum outcome try_frame_without_record(struct walk *walk)
{
	const struct cached_pc *where = &walk->frame->where;
	enum cfi_inference trust;

	if (!where->is_in_module || where->is_in_jit_code || cached_pc_file_rule(where) ||
	    where->cache->process->has_own_convention)
		return REJECTED;

	const struct cfi_rule *rule = cached_pc_searched_rule(where, &trust);

	if (trust < CFI_INFERRED_FROM_JUMP || rule->specified & REGISTER_BIT(REG_FP) ||
	    rule->cfa.offset <= ARCH_CALL_PUSHES)
		return REJECTED;
	return walk_try_rule(walk, rule, true);
}

/* Whether a prologue or an epilogue may have its return address at the top of the stack. */
static bool may_precede_record(struct walk *walk)
{
	uint64_t above = walk->frame->registers.value[REG_SP] + WORD_SIZE, word;
	struct cfi_rule entry;

	cfi_rule_init_entry(&entry);
	return !find_return_address(walk, &entry, &word) || walk_is_executable(walk, word) ||
	       !cfi_memory_read(&walk->stack.memory, above, &word) ||
	       walk_is_executable(walk, word);
}

/*
 * Code that replaces a function while it runs, as .NET's does, is entered from the old code, and
 * has a copy of its saved frame pointer. The function's caller is in the record with the original.
 */
static enum outcome try_original_record(struct walk *walk)
{
	struct cfi_memory *stack = &walk->stack.memory;
	struct cfi_rule rule = walk->frame_pointer_rule;
	uint64_t fp, outer, word;

	if (!registers_get(&walk->frame->registers, REG_FP, &fp) ||
	    !cfi_memory_read(stack, fp, &outer))
		return RAN_OUT;
	for (uint64_t at = fp + FRAME_RECORD_SIZE;
	     at < outer && at - fp < MAX_FRAME && cfi_memory_read(stack, at, &word);
	     at += WORD_SIZE) {
		rule.cfa.offset = walk->frame_pointer_rule.cfa.offset + (int32_t)(at - fp);
		if (word == outer && walk_try_rule(walk, &rule, true) == STEPPED)
			return STEPPED;
	}
	return RAN_OUT;
}

static bool is_go_code(const struct cached_pc *where)
{
	struct code_location location = cached_pc_location(where);

	return location.module && go_table_find(location.module->go, location.module_address);
}

/* Go code with no record has left its goroutine, and its return address is on top of that. */
static enum outcome try_goroutine_top(struct walk *walk)
{
	const struct sample_section *top = walk->stack.runs[SECTION_GOROUTINE];
	uint64_t below_fp = walk->frame->registers.value[REG_FP] - (top->address + top->size);
	struct cfi_rule rule;

	/* Where a call pushes nothing, whatever calls has saved its return address in a record. */
	if (!ARCH_CALL_PUSHES || !top->size || below_fp > MAX_FRAME)
		return walk_try_rule(walk, &walk->frame_pointer_rule, false);
	cfi_rule_init(&rule, REG_FP, -(int32_t)below_fp);
	return walk_try_rule(walk, &rule, true);
}

/* Code that nobody describes cannot be told apart, and has no name to lose. */
static bool is_same_jit_code(const struct cached_pc *a, const struct cached_pc *b)
{
	return !a->is_in_module && !b->is_in_module &&
	       cached_pc_location(a).code == cached_pc_location(b).code;
}

/* Whether `rule` gives another function, from which a walk passes through the record at `fp`. */
static bool leads_to_record(struct walk *walk, const struct cfi_rule *rule, uint64_t fp)
{
	uint64_t pc, beyond;
	struct trial trial;

	if (!find_return_address(walk, rule, &pc))
		return walk->stack.ran_out;
	if (!walk_is_executable(walk, pc) ||
	    !find_return_address(walk, &walk->frame_pointer_rule, &beyond) ||
	    !trial_begin(&trial, walk, rule) ||
	    is_same_jit_code(&walk->frame->where, &trial.walk.frame->where))
		return false;
	while (trial.walk.frame->registers.value[REG_SP] <= fp)
		if (walk_step(&trial.walk) != STEPPED)
			return false;
	return trial.walk.frame->registers.value[REG_PC] == beyond;
}

/* Whether an outer frame may own the record. A stale return address leads elsewhere, as a rule. */
static bool may_be_outer_record(struct walk *walk)
{
	uint64_t sp = walk->frame->registers.value[REG_SP], fp;
	struct cfi_rule rule;

	if (!registers_get(&walk->frame->registers, REG_FP, &fp) || fp - sp > MAX_UNPROVEN)
		return true;
	cfi_rule_init_entry(&rule);
	/* Where a call pushes nothing, a return address does not show where a frame ends. */
	if (!ARCH_CALL_PUSHES)
		return !walk->frame->where.is_return && leads_to_record(walk, &rule, fp);
	for (uint64_t cfa = sp + WORD_SIZE; cfa <= fp; cfa += WORD_SIZE) {
		cfi_rule_init(&rule, REG_SP, (int32_t)(cfa - sp));
		if (leads_to_record(walk, &rule, fp))
			return true;
	}
	return false;
}

/* If the record is an outer frame's, this step would skip the callers up to its owner. */
static enum outcome try_frame_pointer(struct walk *walk)
{
	const struct cached_pc *where = &walk->frame->where;
	enum cfi_record record = where->cache->process->has_own_convention
					 ? CFI_RECORD_OWN
					 : cached_pc_record(where);

	/* Then the way out depends on what is on the stack. */
	walk->tries += record != CFI_RECORD_OWN;
	if (record == CFI_RECORD_COPIED)
		return try_original_record(walk);
	if (record == CFI_RECORD_UNKNOWN && walk->is_go && is_go_code(where))
		return try_goroutine_top(walk);
	if (record == CFI_RECORD_UNKNOWN && !walk->is_trial && may_be_outer_record(walk))
		return REJECTED;
	return walk_try_rule(walk, &walk->frame_pointer_rule, false);
}

/* A fiber's first function is entered by a jump, with zero for a return address. */
static bool returns_to_zero(struct walk *walk, const struct cfi_rule *rule)
{
	uint64_t pc;

	return !walk->stack_base && walk->frame->where.is_return &&
	       find_return_address(walk, rule, &pc) && !pc;
}

/* Fails if the frame is not in the VM's code. */
static bool step_by_vm(struct walk *walk, enum outcome *outcome)
{
	struct rule_source *source = walk->rule_source;
	struct frame_state *frame = walk->frame;
	struct cfi_rule rule;

	if (!source || frame->where.is_in_module)
		return false;

	for (unsigned attempt = 0;; attempt++) {
		enum rule_offer offer =
			source->offer(source, &frame->where, &frame->registers, attempt, &rule);

		*outcome = offer == RULE_ROOT ? AT_ROOT : REJECTED;
		if (offer != RULE_SURE && offer != RULE_GUESSED)
			return offer != RULE_NOT_CLAIMED;
		/* The VM's routines have their record on top, so the bound is exact. */
		frame->is_sp_lower_bound = false;
		*outcome = walk_try_rule(walk, &rule, offer == RULE_GUESSED);
		if (*outcome == STEPPED || (*outcome == RAN_OUT && offer != RULE_GUESSED))
			return true;
	}
}

/* On some machines, Go clears the frame pointer as it leaves a goroutine's stack. */
static void resume_goroutine(struct walk *walk, const struct cfi_rule *rule)
{
	struct registers *registers = &walk->frame->registers;

	if (walk->stack_base && rule->cfa.base == REG_FP && !registers->value[REG_FP])
		registers_set(registers, REG_FP, walk->stack.links->address);
}

/* Returns whether that settles the step, whatever its outcome. */
static bool step_by_file(struct walk *walk, enum outcome *outcome)
{
	const struct cfi_rule *rule = cached_pc_file_rule(&walk->frame->where);

	if (!rule)
		return false;
	if (walk->is_go)
		resume_goroutine(walk, rule);
	*outcome = cfi_rule_is_root(rule) ? AT_ROOT : walk_try_rule(walk, rule, false);
	if (*outcome != REJECTED)
		return *outcome != RAN_OUT;
	/* The other methods could lead from a stale frame to a live one. */
	if (walk->is_trial)
		*outcome = looks_like_root(walk) ? AT_ROOT : REJECTED;
	else if (has_no_record(walk->frame, rule))
		*outcome = try_above_lower_bound(walk, rule);
	else if (returns_to_zero(walk, rule))
		*outcome = AT_ROOT;
	else
		return false;
	return true;
}

static enum outcome try_described_code(struct walk *walk)
{
	const struct cached_pc *where = &walk->frame->where;

	return where->is_in_jit_code || where->is_in_module ? try_inference(walk, false) : REJECTED;
}

static enum outcome try_vm_leaf(struct walk *walk)
{
	const struct cached_pc *where = &walk->frame->where;

	return !where->is_return && is_framed_vm_code(where) && may_precede_record(walk)
		       ? try_inference(walk, true)
		       : REJECTED;
}

static enum outcome try_runtime_rule(struct walk *walk)
{
	return walk_try_rule(walk, cached_pc_runtime_rule(&walk->frame->where), true);
}

/* Code that nobody describes may have been replaced since the sample, so this comes last. */
static enum outcome try_vm_code(struct walk *walk)
{
	return is_framed_vm_code(&walk->frame->where) ? try_inference(walk, true) : REJECTED;
}

enum outcome walk_step(struct walk *walk)
{
	/* In the order of trust. Each rejects a frame that it is not meant for. */
	static enum outcome (*const fallbacks[])(struct walk *) = {
		try_described_code,	  try_vm_leaf,	     try_runtime_rule,
		try_frame_without_record, try_frame_pointer, try_vm_code,
	};
	const struct frame_state *frame = walk->frame;
	enum outcome outcome;

	walk->tries = 0;
	/* First, those who made the code are asked. */
	if (step_by_vm(walk, &outcome) ||
	    (outcome = walk_try_rule(walk, cached_pc_jit_rule(&frame->where), false)) != REJECTED)
		return outcome;
	if (frame->is_planted && frame->ends_chain && !walk->stack_base)
		return AT_ROOT;
	if (step_by_file(walk, &outcome))
		return outcome;
	for (size_t i = 0; i < ARRAY_SIZE(fallbacks) && outcome == REJECTED; i++)
		outcome = fallbacks[i](walk);
	if (outcome != STEPPED && looks_like_root(walk))
		return AT_ROOT;
	return outcome == REJECTED && !is_framed_vm_code(&frame->where) ? try_long_search(walk)
									: outcome;
}
