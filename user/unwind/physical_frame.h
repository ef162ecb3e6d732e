/* What a walk up a stack gives. */
#pragma once

#include "unwind/frame_facts.h"

/* A frame on the machine's stack. It may stand for any number of a language's. */
struct physical_frame {
	struct cached_pc where;
	uint64_t pc;
	uint64_t sp;
	uint64_t cfa; /* the caller's stack pointer; 0 if the walk ended here */
	uint64_t fp;  /* the register's value, whether or not it points to a frame; 0 if unknown */
	uint64_t vm_register; /* REG_VM_STATE; 0 if unknown */
	bool is_leaf;
};

/* A zeroed one is empty. Its frames are valid until the next walk, poll or event. */
struct physical_stack {
	ARRAY(struct physical_frame) frames; /* the innermost first */
	bool is_whole;
	struct registers last_registers; /* where the walk ended */
};
