#include "cfi/rule.h"

#include "cfi/expression.h"

_Static_assert(sizeof(struct cfi_rule) == offsetof(struct cfi_rule, expressions) +
						  sizeof(((struct cfi_rule *)0)->expressions),
	       "padding would make equal rules differ");

void cfi_rule_init(struct cfi_rule *rule, unsigned base, int32_t offset)
{
	*rule = (struct cfi_rule){ .cfa = { CFI_IS_REGISTER, (uint8_t)base, 0, offset } };
	cfi_rule_set(rule, REG_PC, CFI_AT_OFFSET, -WORD_SIZE);
}

void cfi_rule_init_frame_pointer(struct cfi_rule *rule)
{
	cfi_rule_init(rule, REG_FP, FRAME_RECORD_SIZE);
	/* The function may have saved and changed any of the others. */
	for (unsigned number = 0; number < REGISTER_COUNT; number++)
		if (REGISTERS_CALLEE_SAVED & REGISTER_BIT(number))
			cfi_rule_set(rule, number, CFI_UNDEFINED, 0);
	cfi_rule_set(rule, REG_FP, CFI_AT_OFFSET, -FRAME_RECORD_SIZE);
}

void cfi_rule_set(struct cfi_rule *rule, unsigned number, enum cfi_kind kind, int32_t offset)
{
	rule->registers[number] = (struct cfi_location){ .kind = kind, .offset = offset };
	rule->specified |= REGISTER_BIT(number);
}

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
	const uint32_t essential = REGISTER_BIT(REG_PC) | REGISTER_BIT(REG_SP);
	uint64_t cfa, value;

	if (!locate(rule, &rule->cfa, callee, memory, NULL, &cfa))
		return false;
	*caller = *callee;
	caller->known &= REGISTERS_CALLEE_SAVED & ~rule->specified;
	if (!(rule->specified & REGISTER_BIT(REG_SP)))
		registers_set(caller, REG_SP, cfa);

	for (uint32_t left = rule->specified; left; left &= left - 1) {
		unsigned number = (unsigned)__builtin_ctz(left);
		const struct cfi_location *location = &rule->registers[number];

		if (location->kind == CFI_SAME_VALUE)
			caller->known |= callee->known & REGISTER_BIT(number);
		else if (location->kind == CFI_AT_OFFSET /* nearly all are */
				 ? cfi_memory_read(memory,
						   cfa + (uint64_t)(int64_t)location->offset,
						   &value)
				 : location->kind != CFI_UNDEFINED &&
					   locate(rule, location, callee, memory, &cfa, &value))
			registers_set(caller, number, value);
	}
	return (caller->known & essential) == essential;
}
