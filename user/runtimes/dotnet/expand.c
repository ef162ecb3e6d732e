/* From one physical frame to the managed calls that it stands for, with their lines. */
#include "runtimes/dotnet/code.h"

static enum vm_answer add_routine(struct vm *vm, struct vm_expansion *out, const char *name)
{
	if (!name)
		return VM_NOT_MINE;
	out->frames[out->count++] = (struct vm_frame){ vm_routine(&vm->cache, name) };
	return VM_EXPANDED;
}

static struct dotnet_place place_at(const struct dotnet_code *code, uint64_t address)
{
	return dotnet_debug_info_find(&code->debug_info, (uint32_t)(address - code->entry));
}

static void add_call(struct vm *vm, struct vm_expansion *out, struct dotnet_method *method,
		     uint32_t il, const char *tier)
{
	struct dotnet_line line = method && vm->context->options.with_lines
					  ? dotnet_lines_find(&method->lines, il)
					  : (struct dotnet_line){ 0 };

	out->frames[out->count++] = (struct vm_frame){ method ? &method->function : NULL, tier,
						       line.file, line.number };
}

static void add_calls(struct dotnet_process *dotnet, struct dotnet_code *code, uint64_t address,
		      struct vm_expansion *out)
{
	struct dotnet_place place = place_at(code, address);

	while (place.inlinee && out->count + 1 < out->room) {
		const struct dotnet_inlinee *node = &code->debug_info.inlinees.items[place.inlinee];

		add_call(&dotnet->vm, out, dotnet_code_inlinee(dotnet, code, place.inlinee),
			 place.il, "inlined");
		place = (struct dotnet_place){ .il = node->il, .inlinee = node->caller };
	}
	out->is_cut = place.inlinee;
	if (out->is_cut)
		return;
	add_call(&dotnet->vm, out, code->method, place.il, code->tier);
	vm_frame_set_machine_code(&out->frames[out->count - 1], &code->code,
				  (uint32_t)(address - code->code.start));
}

enum vm_answer dotnet_expand(struct vm *vm, const struct physical_frame *frame,
			     struct vm_expansion *out)
{
	struct dotnet_process *dotnet = dotnet_process_of(vm);
	const struct cached_pc *where = &frame->where;

	if (where->is_in_module)
		return add_routine(vm, out,
				   frame == dotnet->collection ? dotnet->collection_name : NULL);

	struct dotnet_code *code = dotnet_code_at(dotnet, where);

	if (!code)
		return add_routine(vm, out, dotnet_name_loose_stub(dotnet, where));
	if (where->entry->expansion)
		return VM_AS_BEFORE;
	if (code->code.kind == CODE_OF_STUB)
		add_routine(vm, out, code->stub_name);
	else if (dotnet_code_describe(dotnet, code))
		add_calls(dotnet, code, where->address, out);
	out->lasts = true;
	return out->count ? VM_EXPANDED : VM_NOT_MINE;
}

static void visit_line(struct dotnet_process *dotnet, struct dotnet_code *code, uint32_t offset,
		       vm_line_visitor *visitor, void *context)
{
	struct dotnet_place place = place_at(code, code->code.start + offset);
	const struct dotnet_method *method = dotnet_code_inlinee(dotnet, code, place.inlinee);
	struct dotnet_line line =
		method ? dotnet_lines_find(&method->lines, place.il) : (struct dotnet_line){ 0 };

	visitor(&(struct vm_line){ offset, line.number, line.file ?: "" }, context);
}

bool dotnet_list_lines(struct vm *vm, struct vm_code *shared, vm_line_visitor *visitor,
		       void *context)
{
	struct dotnet_code *code = CONTAINER_OF(shared, struct dotnet_code, code);
	uint64_t last = 0;

	if (!code->debug_info.places.count)
		return true;
	visit_line(dotnet_process_of(vm), code, 0, visitor, context);
	for (EACH(place, &code->debug_info.places)) {
		uint64_t offset = code->entry + place->offset - shared->start;

		if (offset <= last || offset >= shared->size)
			continue;
		visit_line(dotnet_process_of(vm), code, (uint32_t)offset, visitor, context);
		last = offset;
	}
	return true;
}
