/*
 * An unwind rule: how to get from the registers at one address to those of the caller.
 *
 * It is one row of DWARF's call frame table. The canonical frame address (CFA) is the stack
 * pointer that the caller had before its call. A rule holds no pointers and no padding, so equal
 * rules are equal bytes and can be interned.
 */
#pragma once

#include <stddef.h>
#include <string.h>

#include "cfi/registers.h"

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
	uint32_t specified;	 /* a bit for each register that is not CFI_UNSPECIFIED */
	uint8_t is_signal_frame; /* the caller was interrupted, and its pc is no return address */
	uint8_t expressions[171];
};

/* The stack, or whatever else a rule may read. */
struct cfi_memory {
	bool (*read_word)(struct cfi_memory *memory, uint64_t address, uint64_t *value);
	/* Optional: words from `address` on, for `reach` bytes, can be taken straight from here. */
	const uint8_t *bytes;
	uint64_t address;
	uint64_t reach;
};

static inline bool cfi_memory_read(struct cfi_memory *memory, uint64_t address, uint64_t *value)
{
	if (address - memory->address >= memory->reach)
		return memory->read_word(memory, address, value);
	memcpy(value, memory->bytes + (address - memory->address), sizeof(*value));
	return true;
}

/* Starts a rule for a frame entered by a call, whose CFA is `base` + `offset`. */
void cfi_rule_init(struct cfi_rule *rule, unsigned base, int32_t offset);

/* The rule for a function that has set up a frame record. */
void cfi_rule_init_frame_pointer(struct cfi_rule *rule);

void cfi_rule_set(struct cfi_rule *rule, unsigned number, enum cfi_kind kind, int32_t offset);

/* The outermost frame of a thread says that it has no caller. */
static inline bool cfi_rule_is_root(const struct cfi_rule *rule)
{
	return rule->registers[REG_PC].kind == CFI_UNDEFINED;
}

/* Fails unless the caller's pc and stack pointer can be had. Other registers may be unknown. */
bool cfi_rule_apply(const struct cfi_rule *rule, const struct registers *callee,
		    struct cfi_memory *memory, struct registers *caller);
