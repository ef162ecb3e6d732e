/*
 * The functions of one process, by the identity that BPF gave their code objects.
 *
 * BPF mostly sends their names too. A code object that is read afterwards, for its lines or for a
 * long name, is believed only if what is read has that same identity.
 */
#pragma once

#include "runtimes/cpython/process.h"

void cpython_function_learn(struct cpython_process *python, const struct cpython_texts *texts);

/* Returns NULL if the code object has gone. The interpreter's own functions have ROLE_RUNTIME. */
struct vm_function *cpython_function_find(struct cpython_process *python,
					  const struct cpython_identity *identity);

/* The call that a step describes. Fails if it is one of the interpreter's own. */
bool cpython_call_of(struct cpython_process *python, const struct cpython_step *step,
		     struct vm_frame *call);

/*
 * Gives the calls of a chain of tasks, the innermost first, and returns how many. `calls` has room
 * for `count`. A task whose steps were cut short is left out.
 */
size_t cpython_chain_calls(struct cpython_process *python, const struct cpython_step *steps,
			   size_t count, struct vm_frame *calls);
