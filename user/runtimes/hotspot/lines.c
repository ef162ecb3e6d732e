/* The lines of a whole piece of code, for annotating it. */
#include "runtimes/hotspot/places.h"
#include "runtimes/hotspot/process.h"

static struct vm_line line_of(struct hotspot_process *hotspot, const struct hotspot_blob *blob,
			      uint32_t offset, struct hotspot_place place)
{
	struct hotspot_scope scope = { .method = blob->method };
	const struct hotspot_method *method =
		place.has_line &&
				(!place.scope || hotspot_scopes_decode(&blob->scopes, &hotspot->jvm,
								       place.scope, &scope))
			? hotspot_method_find(&hotspot->lifetimes, scope.method)
			: NULL;

	if (!method || !method->function.lines.sorted.count)
		return (struct vm_line){ .offset = offset, .file = "" };
	return (struct vm_line){ .offset = offset,
				 .number = vm_lines_find(&method->function.lines, place.bytecode),
				 .file = method->function.lines.file };
}

bool hotspot_list_lines(struct vm *vm, struct vm_code *code, vm_line_visitor *visitor,
			void *context)
{
	if (code->form != VM_MACHINE_CODE)
		return false;

	struct hotspot_process *hotspot = hotspot_process_of(vm);
	struct hotspot_blob *blob = CONTAINER_OF(code, struct hotspot_blob, code);

	for (uint32_t offset = 0, end; offset < code->size; offset = end) {
		struct vm_line line =
			line_of(hotspot, blob, offset,
				hotspot_place_from(&hotspot->lifetimes, blob, offset, &end));

		visitor(&line, context);
	}
	return true;
}
