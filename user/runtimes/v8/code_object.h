/* Finding the Code object that a pc lies in. */
#pragma once

#include "runtimes/v8/heap.h"

enum v8_code_kind {
	V8_CODE_BUILTIN, /* neither of these two has a Code in the heap */
	V8_CODE_WASM,
	V8_CODE_OTHER,
	V8_CODE_TRAMPOLINE, /* a function's own copy of the interpreter's entry */
	V8_CODE_REGEXP,
	V8_CODE_JS_TO_WASM,
	V8_CODE_BASELINE,
	V8_CODE_MAGLEV,
	V8_CODE_TURBOFAN,
};

struct v8_code_object {
	struct v8_object object;
	uint64_t start; /* of the instructions */
	uint32_t size;
	uint32_t header; /* a hash of the bytes before them */
	enum v8_code_kind kind;
};

/* Reads the code whose instructions start at `start`. */
bool v8_code_object_read(struct v8_heap *heap, uint64_t start, struct v8_code_object *code);

/* Gives that hash alone, in one read. */
uint32_t v8_code_header_read(struct v8_heap *heap, uint64_t start);

enum v8_search {
	V8_FOUND,
	V8_GONE,    /* other code lies before it, but ends too soon */
	V8_FOREIGN, /* no code lies near: this is not V8's code space. That takes long to tell */
};

/* Reads the code that covers `pc`. */
enum v8_search v8_code_object_find(struct v8_heap *heap, uint64_t pc, struct v8_code_object *code);

/* The start of the instructions of what is said to be a Code, or the wrapper of one; or 0. */
uint64_t v8_code_object_start(struct v8_heap *heap, uint64_t pointer);
