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
