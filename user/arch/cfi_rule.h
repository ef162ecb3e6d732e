/*
 * An unwind rule: how to get from the registers at one address to those of the caller.
 *
 * It is one row of DWARF's call frame table. The canonical frame address (CFA) is the stack
 * pointer that the caller had before its call. A rule holds no pointers and no padding, so equal
 * rules are equal bytes and can be interned.
 *
 * The location of REG_PC says how to find the caller's pc, whichever column held the return
 * address. So a link register has a location of its own, like any other register.
 */
#pragma once

#include <stddef.h>

#include "arch/registers.h"

enum cfi_kind {
	CFI_UNSPECIFIED, /* unchanged, if the ABI says that a callee must preserve it */
	CFI_SAME_VALUE,
	CFI_UNDEFINED,
	CFI_AT_OFFSET,	   /* saved at CFA + offset */
	CFI_IS_OFFSET,	   /* CFA + offset */
	CFI_IS_REGISTER,   /* base register + offset */
	CFI_AT_REGISTER,   /* saved there */
	CFI_AT_EXPRESSION, /* `size` bytes at `offset` in the rule's expressions */
	CFI_IS_EXPRESSION,
};

struct cfi_location {
	uint8_t kind;
	uint8_t base;
	uint16_t size;
	int32_t offset;
};

struct cfi_rule {
	struct cfi_location cfa;
	struct cfi_location registers[REGISTER_COUNT];
	register_mask specified; /* the registers that are not CFI_UNSPECIFIED */
	uint8_t is_signal_frame; /* the caller was interrupted, and its pc is no return address */
	uint8_t is_cfa_lower_bound; /* the frame may go on above it, by an unknown amount */
	uint8_t expressions[174];
};

_Static_assert(sizeof(struct cfi_rule) == offsetof(struct cfi_rule, expressions) +
						  sizeof(((struct cfi_rule *)0)->expressions),
	       "padding would make equal rules differ");

static inline void cfi_rule_set(struct cfi_rule *rule, unsigned number, enum cfi_kind kind,
				int32_t offset)
{
	rule->registers[number] = (struct cfi_location){ .kind = kind, .offset = offset };
	rule->specified |= REGISTER_BIT(number);
}

static inline void cfi_rule_set_relative(struct cfi_rule *rule, unsigned number, enum cfi_kind kind,
					 unsigned base, int32_t offset)
{
	cfi_rule_set(rule, number, kind, offset);
	rule->registers[number].base = (uint8_t)base;
}

/* The rule for a frame that has saved only its return address. The CFA is `base` + `offset`. */
static inline void cfi_rule_init(struct cfi_rule *rule, unsigned base, int32_t offset)
{
	*rule = (struct cfi_rule){
		.cfa = { .kind = CFI_IS_REGISTER, .base = (uint8_t)base, .offset = offset },
	};
	cfi_rule_set(rule, REG_PC, CFI_AT_OFFSET, -WORD_SIZE);
}

/* For a function that may have saved and changed any register. */
static inline void cfi_rule_forget_callee_saved(struct cfi_rule *rule)
{
	for (register_mask left = REGISTERS_CALLEE_SAVED; left; left &= left - 1)
		cfi_rule_set(rule, register_mask_first(left), CFI_UNDEFINED, 0);
}

/* The outermost frame of a thread says that it has no caller. */
static inline bool cfi_rule_is_root(const struct cfi_rule *rule)
{
	return rule->registers[REG_PC].kind == CFI_UNDEFINED;
}

/* Each machine supplies the rules that follow from its calling convention. */

/* The rule at a function's first instruction. */
void cfi_rule_init_entry(struct cfi_rule *rule);

/* The rule for Go code that has moved the stack pointer by `size` bytes since its entry. */
void cfi_rule_init_go(struct cfi_rule *rule, int32_t size);

/* Amends that for a function which Go's signal handler made the interrupted code seem to call. */
void cfi_rule_inject_go(struct cfi_rule *rule);

/* The rule for a function that has set up a frame record. */
void cfi_rule_init_frame_pointer(struct cfi_rule *rule);
