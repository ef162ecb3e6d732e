/* What the reader keeps for one PHP process. */
#pragma once

#include "runtimes/php/build.h"
#include "runtimes/php/chain.h"

/* How far a sample's calls have been shared out among its physical frames. */
struct php_merge {
	const struct physical_stack *stack;
	bool has_chain;	      /* it was captured, and is this thread's */
	size_t next;	      /* in the chain */
	size_t end;	      /* of the calls that were made on this stack */
	size_t idle_frames;   /* of the interpreter, from the leaf, that have no run */
	size_t surplus_runs;  /* that have no frame, and join the first that has */
	bool is_on_own_stack; /* as a fiber is */
};

struct php_process {
	struct vm vm;
	const struct php_build *build;
	struct vm_context *context;
	size_t charged;	      /* to the context */
	uint32_t thread;      /* the one that runs PHP. An extension may start others */
	struct idmap entries; /* the addresses to which the interpreter has been seen to return */
	struct php_engine engine;
	struct php_chain chain;
	struct php_merge merge;
	ARRAY(struct vm_code) codes; /* one for each call of the chain */
};

static inline struct php_process *php_process_of(struct vm *vm)
{
	return CONTAINER_OF(vm, struct php_process, vm);
}

/* merge.c has these parts of the struct vm_reader. */

void php_begin(struct vm *vm, const struct sample *sample, const struct physical_stack *stack);
bool php_expand(struct vm *vm, const struct physical_frame *frame, struct vm_expansion *out);
void php_expand_rest(struct vm *vm, struct vm_expansion *out);
void php_list_lines(struct vm *vm, const struct vm_code *code, vm_line_visitor *visitor,
		    void *context);
