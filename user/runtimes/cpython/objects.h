/* Reading CPython's objects. Each is checked to be of the type that is asked for. */
#pragma once

#include "runtimes/cpython_abi.h"
#include "sampler/sample.h"
#include "vm/memory.h"

enum cpython_type {
	CPYTHON_CODE,
	CPYTHON_STRING,
	CPYTHON_BYTES,
	CPYTHON_TYPES,
};

struct cpython_heap {
	struct vm_memory *memory;
	const struct cpython_layout *layout;
	uint64_t types[CPYTHON_TYPES]; /* the last type object that passed for each */
};

struct cpython_copy {
	uint8_t bytes[CPYTHON_COPY_BYTES] __attribute__((aligned(8)));
};

/* Reads the first `size` bytes of an object, and zeroes the rest of the copy. */
bool cpython_read_object(struct cpython_heap *heap, uint64_t address, enum cpython_type type,
			 size_t size, struct cpython_copy *copy);

/* Returns NULL, or UTF-8 that the caller frees. `tail` gets what BPF would have read. */
char *cpython_read_string(struct cpython_heap *heap, uint64_t address, struct cpython_tail *tail);

/* The same from what BPF has read. Returns NULL unless that is all of the string. */
char *cpython_tail_string(const struct cpython_tail *tail);

/* Gives 0 unless it is a bytes object of a believable size. */
size_t cpython_bytes_size(struct cpython_heap *heap, uint64_t address);
