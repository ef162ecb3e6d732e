/*
 * One way through machine code, and what it does to the registers and the stack.
 *
 * Values are in terms of the state in which the path started, so they hold for any sample.
 */
#pragma once

#include "arch/infer.h"
#include "arch/x86_64/decode.h"

#define X86_PATH_STORES 8
#define X86_WINDOW_SIZE 1024

struct x86_value {
	enum __attribute__((packed)) {
		X86_UNKNOWN,
		X86_ORIGINAL, /* what `base` held at the start, plus the offset */
		X86_LOADED,   /* the word that was at that address */
		X86_CONSTANT, /* the path's `constant`, plus the offset */
	} kind;
	uint8_t base;
	int32_t offset;
};

struct x86_path {
	uint64_t at;
	uint64_t constant; /* the last that was loaded: a far jump goes through a register */
	struct x86_value registers[X86_REGISTERS];
	struct {
		struct x86_value slot;
		struct x86_value content;
	} stores[X86_PATH_STORES];
	uint8_t store_count;
	bool passed_call;
	/* It has just come to code that need not belong to the same function. */
	bool may_have_left;
};

/* What an instruction means to a search. */
enum x86_flow {
	X86_GOES_ON,
	X86_COPIES_SP, /* to rbp */
	X86_CALLS,
	X86_BRANCHES,
	X86_JUMPS,
	X86_JUMPS_INDIRECTLY,
	X86_RETURNS,
	X86_STOPS,
};

/* The code that was last read. */
struct x86_window {
	struct cfi_code *code;
	unsigned reads_left;
	uint64_t address;
	size_t size;
	uint8_t bytes[X86_WINDOW_SIZE];
};

static inline void x86_window_init(struct x86_window *window, struct cfi_code *code, unsigned reads)
{
	window->code = code;
	window->reads_left = reads;
	window->address = window->size = 0;
}

void x86_path_init(struct x86_path *path, uint64_t pc);

/* Decodes the path's next instruction, without running it. */
bool x86_path_fetch(const struct x86_path *path, struct x86_window *window,
		    struct x86_instruction *instruction);

/* Runs the next instruction, and moves past it. Taking a jump or a branch is left to the caller. */
enum x86_flow x86_path_step(struct x86_path *path, struct x86_window *window,
			    struct x86_instruction *instruction);

/* The rule at the path's start, if its return address is now on top of the stack. */
bool x86_path_rule_at_start(const struct x86_path *path, struct cfi_rule *rule);

/* The rule where the path now is, if it started at a function's entry. */
bool x86_path_rule_at_end(const struct x86_path *path, struct cfi_rule *rule);

/* Takes down the frame record that rbp points to. */
void x86_path_leave(struct x86_path *path);

static inline bool x86_is_relative_to(struct x86_value value, uint8_t base)
{
	return value.kind == X86_ORIGINAL && value.base == base;
}

static inline bool x86_is_unchanged(const struct x86_path *path, uint8_t number)
{
	return x86_is_relative_to(path->registers[number], number) &&
	       !path->registers[number].offset;
}
