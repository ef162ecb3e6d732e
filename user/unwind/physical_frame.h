/* What a walk up a stack gives. */
#pragma once

#include "unwind/frame_facts.h"

/* Where a step read each of its caller's registers, in bytes from the CFA; 0 if it did not. */
struct frame_exit {
	int16_t pc;
	int16_t sp;
	int16_t fp;
	int16_t vm_register;
	bool is_repeatable; /* only those words, the frame's own registers and its code led there */
};

/* A frame on the machine's stack. It may stand for any number of a language's. */
struct physical_frame {
	struct cached_pc where;
	uint64_t pc;
	uint64_t sp;
	uint64_t cfa; /* the caller's stack pointer; 0 if the walk ended here */
	uint64_t fp;  /* the register's value, whether or not it points to a frame; 0 if unknown */
	uint64_t vm_register; /* REG_VM_STATE; 0 if unknown */
	struct frame_exit exit;
	bool is_leaf;
	bool is_sp_lower_bound;
};

/* A zeroed one is empty. Its frames are valid until the next walk, poll or event. */
struct physical_stack {
	ARRAY(struct physical_frame) frames; /* the innermost first */
	bool is_whole;
};
