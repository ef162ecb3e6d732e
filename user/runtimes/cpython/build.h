/* What all the processes that run one file of CPython share. */
#pragma once

#include "runtimes/cpython/layout.h"

struct cpython_build {
	struct vm_build shared;
	struct cpython_layout layout;
	struct cpython_symbols symbols;
	/* What the compiler split off from the interpreter as seldom run; empty if nothing. */
	struct code_extent cold_part;
	bool sought_cold_part;
};

/* Whether an address in the build's file is in _PyEval_EvalFrameDefault. */
bool cpython_build_is_interpreter(struct cpython_build *build, struct module *module,
				  uint64_t address);

/* Whether it was built --with-tail-call-interp, so that each opcode has a function of its own. */
bool cpython_build_has_handlers(struct cpython_build *build, struct module *module);
