/* The test JIT's code generator. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct bytes {
	uint8_t data[1024];
	size_t size;
};

void put(struct bytes *out, const void *data, size_t size);

enum style {
	STYLE_FRAME_POINTER,
	STYLE_FIXED_FRAME, /* clobbers rbp, but its code shows the frame's size */
	STYLE_OPAQUE,	   /* clobbers rbp, and only unwind information shows the size */
};

struct function {
	struct bytes code;
	struct bytes rules; /* call frame instructions */
};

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
