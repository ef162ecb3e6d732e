/* The lines of a whole piece of code, for annotating it. */
#include "runtimes/hotspot/places.h"
#include "runtimes/hotspot/process.h"

static void list_interpreted(const struct hotspot_method *method, vm_line_visitor *visitor,
			     void *context)
{
	for (size_t i = 0; i < method->lines.count; i++)
		visitor(&(struct vm_line){ .offset = method->lines.items[i].bytecode,
					   .number = method->lines.items[i].number,
					   .file = method->file },
			context);
}

static struct vm_line line_of(struct hotspot_process *hotspot, const struct hotspot_blob *blob,
			      uint32_t offset, struct hotspot_place place)
{
	struct hotspot_scope scope = { .method = blob->method };
	const struct hotspot_method *method =
		place.has_line &&
				(!place.scope || hotspot_scopes_decode(&blob->scopes, &hotspot->jvm,
								       place.scope, &scope))
			? hotspot_method_find(&hotspot->methods, scope.method)
			: NULL;

	if (!method || !method->file)
		return (struct vm_line){ .offset = offset, .file = "" };
	return (struct vm_line){ .offset = offset,
				 .number = hotspot_method_line(method, place.bytecode),
				 .file = method->file };
}

static void list_compiled(struct hotspot_process *hotspot, struct hotspot_blob *blob,
			  vm_line_visitor *visitor, void *context)
{
	for (uint32_t offset = 0, end; offset < blob->code_size; offset = end) {
		struct vm_line line =
			line_of(hotspot, blob, offset,
				hotspot_place_from(&hotspot->methods, blob, offset, &end));

		visitor(&line, context);
	}
}

void hotspot_list_lines(struct vm *vm, const struct vm_code *code, vm_line_visitor *visitor,
			void *context)
{
	if (code->is_bytecode)
		list_interpreted(code->source, visitor, context);
	else
		list_compiled(CONTAINER_OF(vm, struct hotspot_process, vm),
			      (struct hotspot_blob *)code->source, visitor, context);
}
