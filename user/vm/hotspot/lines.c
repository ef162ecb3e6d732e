/* The lines of a whole piece of code, for annotating it. */
#include "vm/hotspot/process.h"

static void list_interpreted(const struct hotspot_method *method, vm_line_visitor *visitor,
			     void *context)
{
	for (size_t i = 0; i < method->lines.count; i++)
		visitor(&(struct vm_line){ .offset = method->lines.items[i].bytecode,
					   .number = method->lines.items[i].number,
					   .file = method->file },
			context);
}

static void list_compiled(struct hotspot_process *hotspot, const struct hotspot_scopes *scopes,
			  vm_line_visitor *visitor, void *context)
{
	uint32_t offset = 0;

	for (size_t i = 0; i < scopes->positions.count; i++) {
		const struct hotspot_position *position = &scopes->positions.items[i];
		struct vm_line line = { .offset = offset, .file = "" };
		struct hotspot_scope scope;
		const struct hotspot_method *method =
			hotspot_scopes_decode(scopes, &hotspot->jvm, position->scope, &scope)
				? hotspot_method_find(&hotspot->methods, scope.method)
				: NULL;

		if (method && method->file) {
			line.file = method->file;
			line.number = hotspot_method_line(method, scope.bytecode);
		}
		visitor(&line, context);
		offset = position->offset;
	}
	visitor(&(struct vm_line){ .offset = offset, .file = "" }, context);
}

void hotspot_list_lines(struct vm *vm, const struct vm_code *code, vm_line_visitor *visitor,
			void *context)
{
	if (code->is_bytecode)
		list_interpreted(code->source, visitor, context);
	else
		list_compiled(CONTAINER_OF(vm, struct hotspot_process, vm),
			      &((const struct hotspot_blob *)code->source)->scopes, visitor,
			      context);
}
