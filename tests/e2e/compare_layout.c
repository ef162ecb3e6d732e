/* Usage: compare_layout FILE. Prints the layout that the CPython reader gives that build. */
#include <stdio.h>

#include "base/file.h"
#include "runtimes/cpython/layout.h"

#define SHOW(field) printf("%s %u\n", #field, layout.field)

int main(int argc, char **argv)
{
	struct error error = { .message = "it holds no CPython" };
	struct elf_file *file = argc > 1 ? elf_file_open(file_open_regular(argv[1], &error)) : NULL;
	struct cpython_symbols symbols;
	struct cpython_layout layout;

	if (!file || cpython_layout_load(&layout, &symbols, file, &error) != VM_READABLE) {
		fprintf(stderr, "%s\n", error.message);
		return 1;
	}
	SHOW(minor);
	SHOW(runtime_interpreters);
	SHOW(interpreter_next);
	SHOW(interpreter_threads);
	SHOW(thread_next);
	SHOW(thread_id);
	SHOW(thread_frame);
	SHOW(cframe_frame);
	SHOW(cframe_previous);
	SHOW(frame_code);
	SHOW(frame_instruction);
	SHOW(frame_previous);
	SHOW(frame_entry);
	SHOW(frame_copy);
	SHOW(frame_generator);
	SHOW(frame_saved_stack);
	SHOW(code_name);
	SHOW(code_file);
	SHOW(code_first_line);
	SHOW(code_lines);
	SHOW(code_instructions);
	SHOW(code_bytecode);
	SHOW(code_copies);
	SHOW(object_type);
	SHOW(object_length);
	SHOW(type_name);
	SHOW(type_flags);
	SHOW(bytes_data);
	SHOW(text_state);
	SHOW(text_kind_bit);
	SHOW(text_ascii_size);
	SHOW(text_compact_size);
	SHOW(interpreter_modules);
	SHOW(type_subclasses);
	SHOW(generator_frame);
	SHOW(generator_caller);
	SHOW(generator_state);
	SHOW(state_created);
	SHOW(state_running);
	SHOW(frame_values);
	SHOW(frame_top);
	SHOW(frame_object_frame);
	SHOW(function_globals);
	SHOW(function_closure);
	SHOW(method_self);
	SHOW(tuple_items);
	SHOW(list_items);
	SHOW(dict_keys);
	SHOW(dict_values);
	SHOW(set_mask);
	SHOW(set_table);
	elf_file_close(file);
	return 0;
}
