/*
 * Where one build of V8 keeps things. docs/internals/v8.md explains the objects.
 *
 * Offsets are in bytes, and come from a table by version. Type numbers depend on how V8 was
 * configured too, so they come from the constants that it exports for debuggers. Where those also
 * give an offset it must agree with the table, or the build is refused. For the others, see
 * audit.h.
 */
#pragma once

#include "runtimes/v8_abi.h"
#include "vm/reader.h"

/* The same in every version that is known. */
enum {
	V8_MAP_TYPE = 12,
	V8_ARRAY_LENGTH = 8,
	V8_ARRAY_DATA = 16,
	V8_FIRST_NON_STRING = 128, /* a type */
	V8_STRING_LENGTH = 12,
	V8_STRING_CHARACTERS = 16,
	V8_STRING_RESOURCE = 16,
	V8_STRING_FIRST_PART = 16, /* also a slice's parent, and what a thin string forwards to */
	V8_STRING_SECOND_PART = 24,
	V8_STRING_SLICE_OFFSET = 24,
	V8_SHARED_DATA = 8,
	V8_WRAPPED_SHARED = 8,
	V8_UNCOMPILED_INFERRED_NAME = 8,
	V8_UNCOMPILED_START = 16,
	V8_UNCOMPILED_END = 20,
	V8_REGEXP_SOURCE = 16, /* in a RegExpData */
	V8_REGEXP_FLAGS = 24,
	V8_SCRIPT_SOURCE = 8,
	V8_SCRIPT_NAME = 16,
	V8_SCRIPT_LINE_OFFSET = 24,
	V8_SCRIPT_COLUMN_OFFSET = 32,
	V8_SCRIPT_FUNCTIONS = 88,
};

struct v8_types {
	int map, oddball, script, shared, scope, code, bytecode;
	int debug_info, interpreter_data, uncompiled_first, uncompiled_last;
	int byte_array, fixed_array, weak_array, weak_list, regexp, wasm_module;
	/* These are 0 in versions that lack them. */
	int instruction_stream, shared_wrapper, regexp_data, wasm_instance;
	int trusted_byte_array, trusted_array, trusted_weak_array, protected_array;
	/* Only --async needs these. */
	int function, promise, capability, reaction, fulfill_job, reject_job;
	int async_function, async_generator;
};

struct v8_layout {
	int major, minor;
	int function_shared;
	int shared_name, shared_script;
	int script_source_url; /* that of its source map comes next */

	int module_scope; /* the type of scope that has a slot more; 0 if none has */

	int bytecode_positions, bytecode_data;

	int code_header; /* the bytes before the instructions */
	int code_start;	 /* 0 if the header is the Code itself */
	int code_size, code_flags, code_deopt_data, code_positions;
	/* These are indices. */
	int deopt_inlined_count, deopt_literals, deopt_id, deopt_shared, deopt_inlinings;
	int builtin_kind, baseline_kind;

	int wasm_code_size, wasm_code_index, wasm_code_flags, wasm_turbofan_bit;

	int wasm_frame, wasm_to_js_frame;
	int reaction_handler, microtask_after_scripts;
	/* An isolate's state follows one of its pointers to itself, which count from 0. */
	int state_pointer, state_after_pointer;
	struct v8_types types;

	bool has_scope_positions;     /* in a ScopeInfo's head, whose flags are then no Smi */
	bool has_wide_position_flags; /* two low bits of a code delta, in place of its sign */
	bool has_maglev_deopts;	      /* as maglev.c reads them */
	bool has_page_records;	      /* that a page points to, and does not start with */
	bool has_late_top;	      /* just before the Heap, and not at the isolate's start */
	bool counts_free_words;	      /* and not bytes */
	bool logs_no_columns;
	const char *regexp_prefix; /* of its name in a dump, if the flags are shown too */
};

enum vm_presence v8_layout_load(struct v8_layout *layout, const struct elf_file *file,
				struct error *error);

/* The table's entries, without what a build must supply. Returns NULL after the last. */
const struct v8_layout *v8_layout_of_version(size_t index);
