#include "arch/cfi_rule.h"

void cfi_rule_init(struct cfi_rule *rule, unsigned base, int32_t offset)
{
	*rule = (struct cfi_rule){
		.cfa = { .kind = CFI_IS_REGISTER, .base = (uint8_t)base, .offset = offset },
	};
	cfi_rule_set(rule, REG_PC, CFI_AT_OFFSET, -WORD_SIZE);
}

void cfi_rule_init_entry(struct cfi_rule *rule)
{
	cfi_rule_init(rule, REG_SP, WORD_SIZE);
}

void cfi_rule_init_go(struct cfi_rule *rule, int32_t size)
{
	cfi_rule_init(rule, REG_SP, size + WORD_SIZE);
}

void cfi_rule_init_frame_pointer(struct cfi_rule *rule)
{
	cfi_rule_init(rule, REG_FP, FRAME_RECORD_SIZE);
	/* The function may have saved and changed any of the other registers. */
	for (unsigned number = 0; number < REGISTER_COUNT; number++)
		if (REGISTERS_CALLEE_SAVED & REGISTER_BIT(number))
			cfi_rule_set(rule, number, CFI_UNDEFINED, 0);
	cfi_rule_set(rule, REG_FP, CFI_AT_OFFSET, -FRAME_RECORD_SIZE);
}
