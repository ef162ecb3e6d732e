/*
 * A NativeModule: the C++ object that owns a WebAssembly module's bytes and all its code.
 *
 * No exported constant describes it, so its members are recognised by their shape.
 */
#pragma once

#include "runtimes/v8/heap.h"

enum v8_wasm_tier {
	V8_WASM_NO_TIER,
	V8_WASM_LIFTOFF,
	V8_WASM_TURBOFAN,
};

/* A WasmCode. */
struct v8_wasm_code {
	uint64_t record; /* its own address */
	uint64_t module;
	uint64_t start;
	uint32_t size;
	int32_t index;
	enum v8_wasm_tier tier;
};

/* Returns the address of an instance's NativeModule, or 0. */
uint64_t v8_wasm_module_of(struct v8_heap *heap, uint64_t instance);

bool v8_wasm_code_read(struct v8_heap *heap, uint64_t record, struct v8_wasm_code *code);

/* Finds the module's code that covers `address`. */
bool v8_wasm_code_find(struct v8_heap *heap, uint64_t module, uint64_t address,
		       struct v8_wasm_code *code);

/* What the module's name section calls a function, or NULL. The caller frees it. */
char *v8_wasm_function_name(struct v8_heap *heap, uint64_t module, uint32_t index);
