/*
 * The usual kind of unwind rule, in a form that takes a few instructions to apply.
 *
 * It needs only a frame's stack pointer or frame pointer, and gives only the registers that a
 * physical frame keeps.
 */
#pragma once

#include "arch/cfi_rule.h"
#include "arch/frame.h"
#include "cfi/memory.h"

#define SHORT_RULE_LOST INT16_MIN

/* A zeroed one stands for a rule that has no such form. */
struct short_rule {
	int32_t offset; /* from the base register to the CFA, or to the word that holds it */
	/* From there to where each is saved; or SHORT_RULE_LOST; or 0 if it is unchanged. */
	int16_t pc, fp, vm_register;
	bool is_from_fp;
	bool is_cfa_read;
};

/* A register that is unknown is 0. */
struct short_registers {
	uint64_t pc, sp, fp, vm_register;
};

struct short_rule short_rule_of(const struct cfi_rule *rule);

static inline bool short_rule_restore(struct cfi_memory *stack, uint64_t origin, int16_t slot,
				      uint64_t *value)
{
	if (slot == SHORT_RULE_LOST)
		*value = 0;
	return !slot || slot == SHORT_RULE_LOST ||
	       cfi_memory_read(stack, origin + (uint64_t)slot, value);
}

/* Turns a frame's registers into its caller's. */
static inline bool short_rule_apply(struct short_rule rule, struct cfi_memory *stack,
				    struct short_registers *frame)
{
	uint64_t origin = (rule.is_from_fp ? frame->fp : frame->sp) + (uint64_t)rule.offset;

	frame->sp = origin;
	if (!rule.pc || (rule.is_cfa_read && !cfi_memory_read(stack, origin, &frame->sp)) ||
	    !cfi_memory_read(stack, origin + (uint64_t)rule.pc, &frame->pc))
		return false;
	frame->pc = arch_strip_return_address(frame->pc);
	return short_rule_restore(stack, origin, rule.fp, &frame->fp) &&
	       short_rule_restore(stack, origin, rule.vm_register, &frame->vm_register);
}
