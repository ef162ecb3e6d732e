/* What one instruction of BEAM's generated code does, as far as its stack and its process go. */
#pragma once

#include "base/cursor.h"

enum erlang_flow {
	FLOW_ON,
	FLOW_CALL,
	FLOW_BRANCH, /* to `value`, on a condition */

	/* After these, the next instruction does not simply follow. */
	FLOW_JUMP, /* to `value` */
	FLOW_COMPUTED_JUMP,
	FLOW_RETURN,
	FLOW_TRAP,
};

enum erlang_effect {
	EFFECT_NONE,
	EFFECT_LEAVES_FRAME,	    /* by the frame pointer, up to the return address */
	EFFECT_STACK_FROM_REGISTER, /* the stack's top is, or has been, in ERLANG_REG_SAVED_STACK */
	EFFECT_STACK_FROM_PROCESS,  /* it is loaded from the offset `value` there */
	EFFECT_LOADS_FIELD,	    /* the word at the offset `value` in the process */
	EFFECT_STORES_FIELD,
	EFFECT_CONSTANT,	   /* `value` */
	EFFECT_CONSTANT_PART,	   /* it adds the bits of `value` to the last constant */
	EFFECT_TABLE,		   /* `value` may be the address of a table of jumps */
	EFFECT_TABLE_FROM_LITERAL, /* or of the word that has that address */
};

struct erlang_step {
	uint8_t length;
	uint8_t flow;
	uint8_t effect;
	int32_t growth; /* of the Erlang stack, in bytes */
	uint64_t value;
};

/* Decodes the first instruction of `code`, which runs at `address`. An invalid one is a trap. */
struct erlang_step erlang_step_at(struct cursor code, uint64_t address);

/* Only the scheduler's loop has this instruction, near its start, where it aligns the C stack. */
extern const uint8_t erlang_loop_sign[4];
