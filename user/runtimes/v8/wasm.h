/* The WebAssembly functions of one process that samples have touched. */
#pragma once

#include "runtimes/v8/functions.h"
#include "runtimes/v8/wasm_module.h"

struct v8_wasm_function {
	uint64_t serial; /* counted with JavaScript's functions */
	struct v8_wasm_code code;
	char *name; /* "NAME-INDEX-TIER", as in a dump */
};

/* Zero it, then set the first member. */
struct v8_wasm {
	struct v8_functions *functions;
	ARRAY(struct v8_wasm_function *) all; /* the newest last */
	uint64_t module;		      /* the last that a frame led to */
	size_t bytes;
};

/* Frees every function. It can be used again afterwards. */
void v8_wasm_clear(struct v8_wasm *wasm);

/*
 * The function at `address`, or NULL. `instance` is that of its frame; 0 for code that has set up
 * none, which is sought in the module that last ran.
 */
const struct v8_wasm_function *v8_wasm_find(struct v8_wasm *wasm, uint64_t instance,
					    uint64_t address);
