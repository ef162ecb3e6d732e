/* All that the PHP reader knows about one process. */
#pragma once

#include "runtimes/php/build.h"
#include "runtimes/php/chain.h"

struct php_process {
	struct vm vm;
	const struct php_build *build;
	uint32_t thread;      /* the one that runs PHP. An extension may start others */
	struct idmap entries; /* the addresses to which the interpreter has been seen to return */
	struct php_chain chain;
};

static inline struct php_process *php_process_of(struct vm *vm)
{
	return CONTAINER_OF(vm, struct php_process, vm);
}

extern const struct vm_reader php_reader;

/* The reader's begin(). */
void php_begin(struct vm *vm, const struct sample *sample, const struct physical_stack *stack);
