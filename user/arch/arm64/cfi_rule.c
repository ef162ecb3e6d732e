#include "arch/cfi_rule.h"

void cfi_rule_init_entry(struct cfi_rule *rule)
{
	cfi_rule_init(rule, REG_SP, 0);
	cfi_rule_set_relative(rule, REG_PC, CFI_IS_REGISTER, REG_LR, 0);
}

void cfi_rule_init_go(struct cfi_rule *rule, int32_t size)
{
	cfi_rule_init_entry(rule);
	if (!size)
		return;
	rule->cfa.offset = size;
	cfi_rule_set(rule, REG_PC, CFI_AT_OFFSET, -size);
	cfi_rule_set(rule, REG_FP, CFI_AT_OFFSET, -size - WORD_SIZE);
}

/* The handler pushed the link register, to make room there for the interrupted pc. */
void cfi_rule_inject_go(struct cfi_rule *rule)
{
	rule->is_signal_frame = true;
	cfi_rule_set(rule, REG_LR, CFI_AT_OFFSET, 0);
	cfi_rule_set(rule, REG_SP, CFI_IS_OFFSET, ARCH_SMALLEST_FRAME);
}

void cfi_rule_init_frame_pointer(struct cfi_rule *rule)
{
	cfi_rule_init(rule, REG_FP, FRAME_RECORD_SIZE);
	/* The record can be anywhere in the frame. */
	rule->is_cfa_lower_bound = true;
	cfi_rule_forget_callee_saved(rule);
	cfi_rule_set(rule, REG_FP, CFI_AT_OFFSET, -FRAME_RECORD_SIZE);
}
