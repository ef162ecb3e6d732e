/* The machine code that a search last read. It may read only so many times. */
#pragma once

#include "arch/cfi_code.h"
#include "arch/path.h"

#define CODE_WINDOW_SIZE 1024

struct code_window {
	struct cfi_code *code;
	unsigned reads_left;
	uint64_t address;
	size_t size;
	uint8_t bytes[CODE_WINDOW_SIZE];
};

void code_window_init(struct code_window *window, struct cfi_code *code, unsigned reads);

/* Takes the path one instruction further. It stops where there is no code to be had. */
struct path_step code_window_step(struct code_window *window, struct path *path);
