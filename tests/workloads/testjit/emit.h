/* The test JIT's code generator. Each machine's file has entry_rules and emit_function(). */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct bytes {
	uint8_t data[1024];
	size_t size;
};

#define PUT(out, ...) put(out, (const uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))

void put(struct bytes *out, const void *data, size_t size);
void put32(struct bytes *out, uint64_t value);
void put64(struct bytes *out, uint64_t value);

enum style {
	STYLE_FRAME_POINTER,
	STYLE_FIXED_FRAME, /* clobbers the frame pointer, but its code shows the frame's size */
	STYLE_OPAQUE, /* clobbers the frame pointer, and only unwind information shows the size */
};

struct function {
	struct bytes code;
	struct bytes rules; /* call frame instructions */
};

/* From the current end of the code on, the CFA is `offset` above the stack pointer. */
void set_cfa(struct function *function, size_t *described, uint32_t offset);

/* The call frame instructions for a function's first instruction, padded with nops. */
#define ENTRY_RULES_SIZE 7
extern const uint8_t entry_rules[ENTRY_RULES_SIZE];

/*
 * Makes `void f(int depth)`, which calls itself down to that depth, spins, and calls `callee`.
 * It can be moved. `frame_size` is a multiple of 16.
 */
void emit_function(struct function *function, enum style style, uint32_t frame_size,
		   uint32_t rounds, void (*callee)(void));

enum layout {
	LAYOUT_NONE,
	LAYOUT_PLACEHOLDER, /* V8's usual record, with no rules */
	LAYOUT_V8,	    /* the header last; relative to the end of the code */
	LAYOUT_SPEC,	    /* the header first */
	LAYOUT_JITLINK,	    /* the header first, with a true address; two functions */
	LAYOUT_WRONG,	    /* rules that are nonsense */
};

/* With LAYOUT_JITLINK, the data first describes a function of this size just before ours. */
#define NEIGHBOUR_SIZE 32

/* Makes the data of an UNWINDING_INFO record, and returns the size of its header. */
size_t emit_unwind_data(struct bytes *out, enum layout layout, const struct function *function,
			uint64_t address);
