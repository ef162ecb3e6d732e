/* All that the Ruby reader knows about one process. */
#pragma once

#include "runtimes/ruby/build.h"
#include "unwind/rule_source.h"

/* What a sample says of one of `vm.merge.calls`. */
struct ruby_call {
	uint32_t flags;		   /* enum ruby_frame_flag */
	struct code_extent native; /* of a method that is written in C, as it is mapped */
};

struct ruby_process {
	struct vm vm;
	struct ruby_build *build;
	struct block_source heap; /* as it was at some time after the sample at hand */
	uint64_t shapes;	  /* in 3.2; 0 until they are found */
	uint64_t gvl_owner;	  /* its offset in a ractor; 0 until a thread has waited for it */
	ARRAY(struct ruby_call) calls;
	struct rule_source rules;
	bool is_guessing; /* the caller that the unwinder is trying came from `rules` */
};

static inline struct ruby_process *ruby_process_of(struct vm *vm)
{
	return CONTAINER_OF(vm, struct ruby_process, vm);
}

static inline bool ruby_holds_address(const struct ruby_process *ruby, uint64_t pc)
{
	const struct elf_extent *code = &ruby->vm.module->file->code;

	return pc - ruby->vm.bias - code->address < code->size;
}

extern const struct vm_reader ruby_reader;
extern const struct rule_source ruby_rule_source;

/* These are the reader's functions of the same names. */
void ruby_begin(struct vm *vm, const struct sample *sample, const struct physical_stack *stack);
bool ruby_find_lock(struct vm *vm, const struct sample *sample, uint64_t futex,
		    struct vm_lock *lock);
bool ruby_holds_lock(struct vm *vm, const struct sample *sample, const struct vm_lock_owner *owner);
