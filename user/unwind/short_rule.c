#include "unwind/short_rule.h"

static bool find_slot(const struct cfi_rule *rule, unsigned number, int16_t *slot)
{
	const struct cfi_location *location = &rule->registers[number];
	int64_t offset = location->offset;

	if (location->kind <= CFI_UNDEFINED) {
		*slot = location->kind == CFI_UNDEFINED ? SHORT_RULE_LOST : 0;
		return number != REG_PC;
	}
	if (location->kind == CFI_AT_REGISTER && location->base == rule->cfa.base)
		offset -= rule->cfa.offset;
	else if (location->kind != CFI_AT_OFFSET || rule->cfa.kind != CFI_IS_REGISTER)
		return false;
	*slot = (int16_t)offset;
	return offset && *slot == offset && *slot != SHORT_RULE_LOST;
}

struct short_rule short_rule_of(const struct cfi_rule *rule)
{
	struct short_rule brief = { rule->cfa.offset, .is_from_fp = rule->cfa.base == REG_FP,
				    .is_cfa_read = rule->cfa.kind == CFI_AT_REGISTER };

	if ((brief.is_cfa_read || rule->cfa.kind == CFI_IS_REGISTER) &&
	    (brief.is_from_fp || rule->cfa.base == REG_SP) &&
	    !(rule->specified & REGISTER_BIT(REG_SP)) && !rule->is_signal_frame &&
	    find_slot(rule, REG_PC, &brief.pc) && find_slot(rule, REG_FP, &brief.fp) &&
	    find_slot(rule, REG_VM_STATE, &brief.vm_register))
		return brief;
	return (struct short_rule){ 0 };
}
