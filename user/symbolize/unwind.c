#include "symbolize/unwind.h"

#include "symbolize/stack_copy.h"

#define MAX_STACK_SWITCHES 4
/* How near its base a stack ends. Under a thread's base lie its thread-local variables. */
#define BASE_REACH 128
#define THREAD_BASE_REACH (16 * KIB)

_Static_assert(SAMPLE_REGISTERS == REGISTER_COUNT, "samples carry the registers that rules use");

struct frame_state {
	struct registers registers;
	struct site site;
	bool is_planted; /* its pc was put on the stack by something other than a call */
	bool ends_chain; /* its callee's frame record says that no frame lies beyond */
};

struct walk {
	const struct sample *sample;
	struct stack_copy stack;
	struct cfi_rule frame_pointer_rule;
	struct frame_state frame;
	/* The stretches of stack walked so far; the last is the current one. */
	struct {
		uint64_t low, high;
	} visited[MAX_STACK_SWITCHES + 1];
	unsigned switches;
};

enum outcome {
	STEPPED,
	REJECTED, /* another method may do better */
	RAN_OUT,  /* the caller is in stack that was not copied */
	AT_ROOT,
};

/* A step goes up the stack, or onto another stack that the walk has not yet been on. */
static bool makes_progress(const struct walk *walk, const struct cfi_rule *rule, uint64_t to)
{
	uint64_t from = walk->frame.registers.value[REG_SP];

	if (to == from) /* a leaf can hold its return address in a register */
		return !walk->frame.site.is_return &&
		       rule->registers[REG_PC].kind == CFI_IS_REGISTER;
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
	if (sp < walk->visited[walk->switches].high)
		walk->visited[++walk->switches].low = sp;
	walk->visited[walk->switches].high = sp;
}

static bool find_site(const struct walk *walk, struct frame_state *frame, bool is_return)
{
	return site_find(&frame->site, walk->frame.site.cache, frame->registers.value[REG_PC],
			 is_return);
}

/*
 * Considers a return address that no call put there. JITs push addresses of their own making,
 * signal handlers return to a trampoline, and a coroutine's stack starts with a made-up frame.
 */
static bool accept_planted(const struct walk *walk, struct frame_state *caller)
{
	struct frame_state planted = *caller;

	planted.is_planted = true;
	if (!find_site(walk, &planted, false))
		return false;

	const struct cfi_rule *rule = site_file_rule(&planted.site);

	if (!planted.site.is_in_jit_code && !(rule && rule->is_signal_frame) &&
	    (walk->sample->stack_base || !planted.site.is_in_module))
		return false;
	*caller = planted;
	return true;
}

/* `is_guess`: the rule rests on an assumption, so the return address must prove itself. */
static bool is_believable(const struct walk *walk, struct frame_state *caller, bool is_guess)
{
	const struct site *site = &caller->site;

	if (!find_site(walk, caller, true))
		return false;
	if (is_guess)
		return site_follows_call(&caller->site) == ANSWER_YES;
	/* Inside a JIT function the name is the same either way, and its bytes may be fake. */
	if (site->is_in_jit_code && !site->ends_jit_code)
		return true;
	enum answer follows_call = site_follows_call(&caller->site);

	if (follows_call == ANSWER_YES ||
	    (follows_call == ANSWER_UNKNOWN && (site->is_in_jit_code || site->is_in_module)))
		return true;
	/* Only a file's bytes are sure enough to refuse a frame by. */
	return accept_planted(walk, caller) || site->is_in_jit_code || !site->is_in_module;
}

/* Go's rules do not mention the frame pointer, though its functions do save it. */
static void restore_frame_pointer(struct walk *walk, const struct cfi_rule *rule,
				  struct frame_state *caller)
{
	uint64_t record = caller->registers.value[REG_SP] - FRAME_RECORD_SIZE, fp;

	if (!registers_get(&walk->frame.registers, REG_FP, &fp) || fp != record)
		return;
	if (!(rule->specified & REGISTER_BIT(REG_FP)) &&
	    cfi_memory_read(&walk->stack.memory, record, &fp))
		registers_set(&caller->registers, REG_FP, fp);
	caller->ends_chain = registers_get(&caller->registers, REG_FP, &fp) && !fp;
}

static enum outcome try_rule(struct walk *walk, const struct cfi_rule *rule, bool is_guess)
{
	struct frame_state caller;

	if (!rule)
		return REJECTED;
	caller.is_planted = caller.ends_chain = false;
	walk->stack.ran_out = false;
	if (!cfi_rule_apply(rule, &walk->frame.registers, &walk->stack.memory, &caller.registers))
		return walk->stack.ran_out ? RAN_OUT : REJECTED;
	if (!makes_progress(walk, rule, caller.registers.value[REG_SP]) ||
	    !(rule->is_signal_frame ? find_site(walk, &caller, false)
				    : is_believable(walk, &caller, is_guess)))
		return REJECTED;
	restore_frame_pointer(walk, rule, &caller);
	record_progress(walk, caller.registers.value[REG_SP]);
	stack_copy_prefetch(&walk->stack, caller.registers.value[REG_SP]);
	walk->frame = caller;
	return STEPPED;
}

static bool is_near_base(const struct walk *walk, uint64_t reach)
{
	uint64_t base = walk->sample->stack_base;

	return base && walk->frame.registers.value[REG_SP] + reach >= base;
}

/* For outermost frames that have no rule to say so. */
static bool looks_like_root(const struct walk *walk)
{
	const struct frame_state *frame = &walk->frame;

	if (!walk->sample->stack_base)
		return frame->ends_chain || frame->is_planted;
	return is_near_base(walk, BASE_REACH) || (frame->ends_chain && frame->site.is_in_module &&
						  is_near_base(walk, THREAD_BASE_REACH));
}

static enum outcome try_inference(struct walk *walk, bool is_guess)
{
	enum cfi_inference trust;
	const struct cfi_rule *rule = site_inferred_rule(&walk->frame.site, &trust);

	return try_rule(walk, rule, is_guess || trust != CFI_INFERRED_EXACTLY);
}

static enum outcome step(struct walk *walk)
{
	const struct site *site = &walk->frame.site;
	enum outcome outcome = try_rule(walk, site_jit_rule(site), false);
	bool is_described = site->is_in_jit_code || site->is_in_module;
	const struct cfi_rule *rule;

	if (outcome != REJECTED)
		return outcome;
	if (walk->frame.is_planted && walk->frame.ends_chain && !walk->sample->stack_base)
		return AT_ROOT;

	rule = site_file_rule(site);
	if (rule && cfi_rule_is_root(rule))
		return AT_ROOT;
	outcome = try_rule(walk, rule, false);
	if (outcome == REJECTED && is_described)
		outcome = try_inference(walk, false);
	if (outcome == REJECTED)
		outcome = try_rule(walk, site_runtime_rule(site), true);
	if (outcome == REJECTED)
		outcome = try_rule(walk, &walk->frame_pointer_rule, false);
	/* Code that nobody describes may have been replaced since the sample, unknown to us. */
	if (outcome == REJECTED && !is_described)
		outcome = try_inference(walk, true);
	return outcome != STEPPED && looks_like_root(walk) ? AT_ROOT : outcome;
}

bool unwind(const struct sample *sample, struct process *process, struct site_cache *sites,
	    unwind_visitor *visitor, void *context)
{
	struct walk walk = { .sample = sample, .frame.registers.known = REGISTERS_ALL };
	enum outcome outcome = STEPPED;

	memcpy(walk.frame.registers.value, sample->registers, sizeof(sample->registers));
	stack_copy_init(&walk.stack, sample);
	cfi_rule_init_frame_pointer(&walk.frame_pointer_rule);
	walk.visited[0].low = walk.visited[0].high = sample->registers[REG_SP];
	site_cache_begin(sites, process, sample->time);
	site_find(&walk.frame.site, sites, sample->registers[REG_PC], false);

	while (outcome == STEPPED && visitor(&walk.frame.site, context))
		outcome = sample->flags & SAMPLE_IS_32_BIT ? REJECTED : step(&walk);
	return outcome == AT_ROOT;
}
