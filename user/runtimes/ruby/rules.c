/*
 * Unwinding through YJIT's code, where a call pushes its return address.
 *
 * Compiled methods jump to each other, so they all run in the frame that their entry made. It has a
 * few saved registers, and no frame record unless one was asked for. Only Ruby's own file calls it.
 */
#include "runtimes/ruby/process.h"

#define ENTRY_WORDS 3
/* With those that it saves around a call. */
#define MOST_WORDS 20

static enum rule_offer offer(struct rule_source *source, const struct cached_pc *where,
			     const struct registers *frame, unsigned attempt, struct cfi_rule *rule)
{
	struct ruby_process *ruby = CONTAINER_OF(source, struct ruby_process, rules);
	unsigned words = attempt + (where->is_return ? ENTRY_WORDS : 0);

	(void)frame;
	ruby->is_guessing =
		ARCH_CALL_PUSHES && words <= MOST_WORDS && !ruby->vm.process->calls_from_frames;
	if (!ruby->is_guessing)
		return RULE_NOT_CLAIMED;
	cfi_rule_init(rule, REG_SP, (int32_t)(words + 1) * WORD_SIZE);
	cfi_rule_forget_callee_saved(rule);
	rule->registers[REG_FP] = (struct cfi_location){ 0 };
	rule->specified &= ~REGISTER_BIT(REG_FP);
	return RULE_GUESSED;
}

static enum answer is_caller(struct rule_source *source, uint64_t callee,
			     const struct cached_pc *where, const struct registers *guessed,
			     struct cfi_memory *stack)
{
	struct ruby_process *ruby = CONTAINER_OF(source, struct ruby_process, rules);

	(void)callee, (void)stack;
	if (!guessed || !ruby->is_guessing)
		return ANSWER_UNKNOWN;
	ruby->is_guessing = false;
	return ruby_holds_address(ruby, where->address) ? ANSWER_UNKNOWN : ANSWER_NO;
}

const struct rule_source ruby_rule_source = {
	.offer = offer,
	.is_caller = is_caller,
};
