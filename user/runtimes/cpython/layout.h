/*
 * Where one build of CPython keeps things.
 *
 * From 3.13 a build says so itself, in the _Py_DebugOffsets at the start of _PyRuntime. Older ones
 * are in a table. Either way, the size of a code object must bear the layout out.
 */
#pragma once

#include "runtimes/cpython_abi.h"
#include "vm/reader.h"

#define CPYTHON_RUNTIME_SYMBOL "_PyRuntime"
#define CPYTHON_CODE_TYPE_SYMBOL "PyCode_Type"

/* Addresses; 0 for what the file does not export. */
struct cpython_symbols {
	uint64_t runtime;
	uint64_t version;
	uint64_t code_type;
	uint64_t interpreter; /* _PyEval_EvalFrameDefault */
	uint64_t interpreter_size;
};

enum vm_presence cpython_layout_load(struct cpython_layout *layout, struct cpython_symbols *symbols,
				     const struct elf_file *file, struct error *error);

/* Whether its fields can be read in place, from a copy of their object. */
bool cpython_layout_is_aligned(const struct cpython_layout *layout);

/* Fails unless the version is in the table. */
bool cpython_layout_of_version(struct cpython_layout *layout, unsigned minor);
