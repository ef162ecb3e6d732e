#include "arch/cfi_rule.h"

void cfi_rule_init_entry(struct cfi_rule *rule)
{
	cfi_rule_init(rule, REG_SP, WORD_SIZE);
}

void cfi_rule_init_go(struct cfi_rule *rule, int32_t size)
{
	cfi_rule_init(rule, REG_SP, size + WORD_SIZE);
}

void cfi_rule_inject_go(struct cfi_rule *rule)
{
	rule->is_signal_frame = true;
}

void cfi_rule_init_frame_pointer(struct cfi_rule *rule)
{
	cfi_rule_init(rule, REG_FP, FRAME_RECORD_SIZE);
	cfi_rule_forget_callee_saved(rule);
	cfi_rule_set(rule, REG_FP, CFI_AT_OFFSET, -FRAME_RECORD_SIZE);
}
