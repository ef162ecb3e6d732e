/*
 * One way through machine code, and what it does to the registers and the stack.
 *
 * Values are in terms of the state in which the path started, so they hold for any sample.
 */
#pragma once

#include "arch/cfi_rule.h"
#include "base/cursor.h"

/* Each register that a function must keep, its return address, and one to spare. */
#define PATH_STORES (__builtin_popcountll(REGISTERS_CALLEE_SAVED) + 2)

struct path_value {
	enum __attribute__((packed)) {
		PATH_UNKNOWN,
		PATH_ORIGINAL, /* what `base` held at the start, plus the offset */
		PATH_LOADED,   /* the word that was at that address */
		PATH_NUMBER,   /* the offset itself */
		PATH_CONSTANT, /* the path's `constant`, plus the offset */
	} kind;
	uint8_t base;
	int32_t offset;
};

#define PATH_UNKNOWN_VALUE ((struct path_value){ .kind = PATH_UNKNOWN })

struct path {
	uint64_t at;
	uint64_t constant; /* the last large one that was loaded: a far jump goes through a register
			    */
	struct path_value registers[REG_PC];
	struct {
		struct path_value slot;
		struct path_value content;
	} stores[PATH_STORES];
	uint8_t store_count;
	bool passed_call;
	bool may_have_left; /* it has just come to code that need not be the same function's */
};

enum path_flow {
	PATH_GOES_ON,
	PATH_BUILDS_RECORD, /* of a frame, and goes on */
	PATH_CALLS,
	PATH_BRANCHES,
	PATH_JUMPS,
	PATH_JUMPS_INDIRECTLY,
	PATH_RETURNS,
	PATH_STOPS,
};

/* What an instruction means to a search. */
struct path_step {
	enum path_flow flow;
	uint64_t target;	 /* of a branch or a jump; 0 if unknown */
	uint16_t argument_bytes; /* that a return takes off the stack */
	bool is_padding;
	bool is_through_got;   /* a jump by a pointer at a fixed place, as to a library */
	bool follows_epilogue; /* a jump that has just taken the frame record down */
};

void path_init(struct path *path, uint64_t pc);

static inline struct path_value path_original(unsigned number)
{
	return (struct path_value){ .kind = PATH_ORIGINAL, .base = (uint8_t)number };
}

static inline bool path_same(struct path_value a, struct path_value b)
{
	return a.kind != PATH_UNKNOWN && a.kind == b.kind && a.base == b.base &&
	       a.offset == b.offset;
}

static inline bool path_is_relative_to(struct path_value value, unsigned base)
{
	return value.kind == PATH_ORIGINAL && value.base == base;
}

static inline bool path_is_unchanged(const struct path *path, unsigned number)
{
	return path_same(path->registers[number], path_original(number));
}

/* Whether a value is, or was loaded from, a place that the stack or the frame pointer gives. */
static inline bool path_is_in_frame(struct path_value value, unsigned kind)
{
	return value.kind == kind && (value.base == REG_SP || value.base == REG_FP);
}

struct path_value path_plus(struct path_value value, int64_t amount);
struct path_value path_load(const struct path *path, struct path_value address);
void path_store(struct path *path, struct path_value address, struct path_value content);

void path_set_constant(struct path *path, unsigned number, uint64_t constant);
bool path_get_constant(const struct path *path, unsigned number, uint64_t *constant);

void path_pass_call(struct path *path);

/* Adds to a rule for the path's start where the registers that it has restored came from. */
void path_describe_restored(const struct path *path, struct cfi_rule *rule);

/* The rule where the path now is, if it started at a function's entry. */
bool path_rule_at_end(const struct path *path, struct cfi_rule *rule);

/* Each machine supplies the rest. */

/*
 * Runs the instruction that `code` starts with, and moves past it. Taking a jump or a branch is
 * left to the caller. Fails, and changes nothing, unless there is a whole instruction.
 */
bool path_step(struct path *path, struct cursor code, struct path_step *step);

/* The rule at the path's start, if it would now return to its caller. */
bool path_rule_at_return(const struct path *path, struct cfi_rule *rule);

/* The same, if its last step was PATH_BUILDS_RECORD. */
bool path_rule_at_record(const struct path *path, struct cfi_rule *rule);
