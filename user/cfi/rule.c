#include "cfi/rule.h"

#include "arch/frame.h"
#include "cfi/expression.h"

/* `cfa` is NULL while the CFA itself is being found. */
static inline bool locate(const struct cfi_rule *rule, const struct cfi_location *location,
			  const struct registers *callee, struct cfi_memory *memory,
			  const uint64_t *cfa, uint64_t *value)
{
	uint64_t offset = (uint64_t)(int64_t)location->offset;

	switch (location->kind) {
	case CFI_AT_OFFSET:
		return cfa && cfi_memory_read(memory, *cfa + offset, value);
	case CFI_IS_OFFSET:
		*value = cfa ? *cfa + offset : 0;
		return cfa;
	case CFI_IS_REGISTER:
	case CFI_AT_REGISTER:
		if (!registers_get(callee, location->base, value))
			return false;
		*value += offset;
		return location->kind == CFI_IS_REGISTER || cfi_memory_read(memory, *value, value);
	case CFI_AT_EXPRESSION:
	case CFI_IS_EXPRESSION:
		if (!cfi_evaluate(cursor_over(rule->expressions + offset, location->size), callee,
				  memory, cfa, value))
			return false;
		return location->kind == CFI_IS_EXPRESSION ||
		       cfi_memory_read(memory, *value, value);
	default:
		return false;
	}
}

bool cfi_rule_apply(const struct cfi_rule *rule, const struct registers *callee,
		    struct cfi_memory *memory, struct registers *caller)
{
	const register_mask essential = REGISTER_BIT(REG_PC) | REGISTER_BIT(REG_SP);
	uint64_t cfa, value;

	if (!locate(rule, &rule->cfa, callee, memory, NULL, &cfa))
		return false;

	/* In a local, since the compiler must assume that a store to a value can change a mask. */
	register_mask known = callee->known & REGISTERS_CALLEE_SAVED & ~rule->specified;

	*caller = *callee;
	if (!(rule->specified & REGISTER_BIT(REG_SP))) {
		caller->value[REG_SP] = cfa;
		known |= REGISTER_BIT(REG_SP);
	}
	for (register_mask left = rule->specified; left; left &= left - 1) {
		unsigned number = register_mask_first(left);
		const struct cfi_location *location = &rule->registers[number];
		bool is_found;

		if (location->kind == CFI_AT_OFFSET) /* nearly all are */
			is_found = cfi_memory_read(
				memory, cfa + (uint64_t)(int64_t)location->offset, &value);
		else if (location->kind == CFI_SAME_VALUE)
			is_found = registers_get(callee, number, &value);
		else
			is_found = location->kind != CFI_UNDEFINED &&
				   locate(rule, location, callee, memory, &cfa, &value);
		if (is_found) {
			caller->value[number] = value;
			known |= REGISTER_BIT(number);
		}
	}
	caller->value[REG_PC] = arch_strip_return_address(caller->value[REG_PC]);
	caller->known = known;
	return (known & essential) == essential;
}

bool cfi_rule_recover_sp(const struct cfi_rule *rule, struct registers *frame)
{
	const struct cfi_location *record = &rule->registers[REG_FP];
	uint64_t fp, sp;

	if (rule->cfa.kind != CFI_IS_REGISTER || rule->cfa.base != REG_SP)
		return true;
	if (!registers_get(frame, REG_FP, &fp))
		return false;
	if (record->kind == CFI_AT_OFFSET)
		sp = fp - (uint64_t)((int64_t)rule->cfa.offset + record->offset);
	else if (record->kind == CFI_AT_REGISTER && record->base == REG_SP)
		sp = fp - (uint64_t)(int64_t)record->offset;
	else
		return false;
	if (sp < frame->value[REG_SP])
		return false;
	frame->value[REG_SP] = sp;
	return true;
}
