/* The WebAssembly functions of one process that samples have touched. */
#pragma once

#include "runtimes/v8/wasm_module.h"

struct v8_wasm_function {
	struct vm_code code;
	struct vm_function function;
	struct v8_wasm_code read;
};

/*
 * The function at `address`, or NULL. `instance` is that of its frame; 0 for code that has set up
 * none, which is sought in `*module`, the last that a frame led to.
 */
struct v8_wasm_function *v8_wasm_find(struct vm *vm, struct v8_heap *heap, uint64_t *module,
				      uint64_t instance, uint64_t address);
