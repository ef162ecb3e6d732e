/* The lines of a whole piece of code, for annotating it, and the files of all the scripts. */
#include "runtimes/v8/process.h"

bool v8_list_lines(struct vm *vm, struct vm_code *code, vm_line_visitor *visitor, void *context)
{
	const struct v8_bytecode *bytecode =
		code->form == VM_BYTECODE ? CONTAINER_OF(code, struct v8_bytecode, code) : NULL;
	const struct v8_code *compiled =
		code->kind >= V8_CODE_BASELINE ? CONTAINER_OF(code, struct v8_code, code) : NULL;

	(void)vm;
	if (!bytecode && !compiled)
		return true;

	const struct v8_positions *positions =
		bytecode ? &bytecode->positions : &compiled->positions;

	for (size_t i = 0; i < positions->sorted.count; i++) {
		const struct v8_position_range *range = &positions->sorted.items[i];
		struct v8_call calls[VM_FRAMES_MAX] = {
			{ .function = bytecode ? bytecode->function : NULL,
			  .in_script = range->position.in_script }
		};

		if (compiled)
			v8_code_calls(compiled, range->offset, calls, ARRAY_SIZE(calls));

		struct v8_place place = v8_function_locate(calls->function, calls->in_script);

		if (!place.is_mapped && calls->function->script->is_transpiled)
			place.line = 0;

		struct vm_line line = { .offset = range->offset,
					.number = place.line,
					.file = place.path ? place.path : "",
					.text = place.text,
					.proof = place.proof };

		visitor(&line, context);
	}
	return true;
}

void v8_list_files(struct vm *vm, vm_file_visitor *visitor, void *context)
{
	const struct v8_loaded *loaded = CONTAINER_OF(vm, struct v8_process, vm)->scripts.newest;

	for (; loaded; loaded = loaded->older)
		if (loaded->script)
			visitor(loaded->script->name, context);
}
