/* From one physical frame to the Java calls that it stands for. */
#include "runtimes/hotspot/continuations.h"
#include "runtimes/hotspot/frame_shapes.h"
#include "runtimes/hotspot/places.h"
#include "runtimes/hotspot/process.h"

static void add_routine(struct hotspot_process *hotspot, struct vm_expansion *out, const char *name)
{
	out->frames[out->count++] = (struct vm_frame){ vm_routine(&hotspot->vm.cache, name) };
}

static struct vm_frame *add_call(const struct hotspot_process *hotspot, struct vm_expansion *out,
				 struct hotspot_method *method, uint32_t bytecode, const char *tier)
{
	struct vm_frame *frame = &out->frames[out->count++];

	*frame = vm_frame_in(&method->function, bytecode, hotspot->vm.context->options.with_lines);
	frame->tier = tier;
	return frame;
}

static void add_interpreted(const struct hotspot_process *hotspot, struct vm_expansion *out,
			    struct hotspot_method *method, uint32_t bytecode)
{
	add_call(hotspot, out, method, bytecode,
		 method->function.code.size ? "interpreted" : "native");
}

/* Fails unless the bytecode at that address is the method's, or the method is native. */
static bool add_at_bytecode(const struct hotspot_process *hotspot, struct vm_expansion *out,
			    struct hotspot_method *method, uint64_t address)
{
	if (!method)
		return false;

	uint64_t size = method->function.code.size, offset = address - method->bytecodes_address;

	if (size && offset >= size)
		return false;
	add_interpreted(hotspot, out, method, size ? (uint32_t)offset : 0);
	return true;
}

static bool expand_interpreted(struct hotspot_process *hotspot, const struct physical_frame *frame,
			       struct vm_expansion *out)
{
	const uint64_t *registers = (const uint64_t *)hotspot->sample->registers;
	uint64_t slot = frame->fp + (uint64_t)HOTSPOT_METHOD_SLOT;
	struct cfi_rule unused;
	enum hotspot_phase phase = frame->where.is_return
					   ? PHASE_RUNNING
					   : hotspot_interpreter_phase(hotspot, frame->pc, &unused);
	bool is_in_register =
		phase == PHASE_ENTERING || (phase == PHASE_FILLING && slot < frame->sp);

	/* Nothing says any more which method it was, so the caller gets these few instructions. */
	if (phase == PHASE_LEAVING || (is_in_register && !frame->is_leaf))
		return frame->cfa;

	uint64_t address = is_in_register ? registers[hotspot_interpreter.method_register]
					  : stack_copy_word(&hotspot->stack, slot);
	struct hotspot_method *method = hotspot_method_find(&hotspot->lifetimes, address);

	if (!method)
		return false;
	if (phase != PHASE_RUNNING) {
		add_interpreted(hotspot, out, method, 0);
		return true;
	}

	/* The frame's copy is written only before a call. */
	uint64_t bytecode = registers[hotspot_interpreter.bytecode_register];
	int saved = hotspot_bytecode_slot(hotspot->jvm.layout.release);

	if (!frame->is_leaf || bytecode - method->bytecodes_address >= method->function.code.size)
		bytecode = stack_copy_word(&hotspot->stack, frame->fp + (uint64_t)saved);
	return add_at_bytecode(hotspot, out, method, bytecode);
}

static bool expand_audited(struct hotspot_process *hotspot, const struct physical_frame *frame,
			   struct vm_expansion *out)
{
	bool is_named = expand_interpreted(hotspot, frame, out);
	uint64_t unused;

	/* A frame that was not copied cannot be judged. */
	if (is_named ||
	    cfi_memory_read(&hotspot->stack.memory,
			    frame->fp + (uint64_t)hotspot_interpreter.bytecode_slot, &unused))
		hotspot_audit_count(&hotspot->audit, AUDIT_INTERPRETED, is_named);
	return is_named;
}

static bool is_frame_incomplete(const struct hotspot_blob *blob, const struct physical_frame *frame)
{
	return !frame->where.is_return && frame->cfa && frame->cfa - frame->sp < blob->frame_size;
}

static struct hotspot_place find_place(struct hotspot_process *hotspot, struct hotspot_blob *blob,
				       const struct physical_frame *frame, uint32_t offset)
{
	/* A prologue can end with a call, to the entry barrier. */
	if (offset < blob->prologue_size + frame->where.is_return)
		return (struct hotspot_place){ .has_line = true };
	if (is_frame_incomplete(blob, frame))
		return (struct hotspot_place){ 0 };
	return hotspot_place_find(&hotspot->lifetimes, blob, offset, frame->where.is_return);
}

static const char *tier_of(struct hotspot_process *hotspot, const struct hotspot_blob *blob)
{
	bool uses_graal;

	if (blob->level < 4)
		return blob->level ? "C1" : "native";
	if (!hotspot->top_tier)
		hotspot->top_tier =
			hotspot_read_flag(&hotspot->jvm, "UseJVMCICompiler", &uses_graal) &&
					uses_graal
				? "Graal"
				: "C2";
	return hotspot->top_tier;
}

static bool add_scopes(struct hotspot_process *hotspot, const struct hotspot_blob *blob,
		       struct hotspot_place place, struct vm_expansion *out)
{
	struct hotspot_scope scope = { .method = blob->method };
	uint32_t number = place.scope;

	do {
		if (number && !hotspot_scopes_decode(&blob->scopes, &hotspot->jvm, number, &scope))
			return false;

		struct hotspot_method *method =
			hotspot_method_find(&hotspot->lifetimes, scope.method);

		if (!method)
			return false;
		add_call(hotspot, out, method, out->count ? scope.bytecode : place.bytecode,
			 scope.caller ? "inlined" : tier_of(hotspot, blob))
			->code = NULL;
		number = scope.caller;
	} while (number && out->count < out->room);
	out->frames->hides_inlined = place.hides_inlined;
	if (!place.has_line) {
		out->frames->file = NULL;
		out->frames->line = 0;
	}
	out->is_cut = number;
	return true;
}

static bool is_trusted(struct hotspot_process *hotspot, struct hotspot_blob *blob)
{
	return hotspot_confirm(&hotspot->lifetimes, &blob->lifetime, blob->compile_id) &&
	       hotspot_audit_code(&hotspot->audit, blob);
}

static bool is_deoptimised(const struct hotspot_blob *blob, const struct physical_frame *frame)
{
	return frame->where.is_return && hotspot_blob_is_deopt_handler(blob, frame->pc);
}

static uint32_t find_offset(const struct hotspot_blob *blob, const struct physical_frame *frame,
			    struct cfi_memory *stack)
{
	uint64_t pc;

	if (!is_deoptimised(blob, frame) ||
	    !cfi_memory_read(stack, frame->sp + blob->original_pc_offset, &pc) ||
	    pc - blob->code.start >= blob->code.size)
		pc = frame->pc;
	return (uint32_t)(pc - blob->code.start);
}

static enum vm_answer expand_compiled(struct hotspot_process *hotspot, struct hotspot_blob *blob,
				      const struct physical_frame *frame, struct vm_expansion *out)
{
	if (!is_trusted(hotspot, blob))
		return VM_NOT_MINE;
	if (frame->where.entry->expansion && !is_frame_incomplete(blob, frame))
		return VM_AS_BEFORE;

	uint32_t offset = find_offset(blob, frame, &hotspot->stack.memory);
	struct hotspot_place place = find_place(hotspot, blob, frame, offset);

	if (!add_scopes(hotspot, blob, place, out))
		return VM_NOT_MINE;
	if (!out->is_cut)
		vm_frame_set_machine_code(&out->frames[out->count - 1], &blob->code,
					  offset - (offset && frame->where.is_return));
	out->lasts = frame->where.entry->code && !is_deoptimised(blob, frame) &&
		     !is_frame_incomplete(blob, frame) &&
		     (place.is_settled || !place.hides_inlined);
	return VM_EXPANDED;
}

static bool add_interpreted_caller(struct hotspot_process *hotspot, uint64_t fp,
				   struct cfi_memory *stack, struct vm_expansion *out)
{
	int saved = hotspot_bytecode_slot(hotspot->jvm.layout.release);
	uint64_t address, bytecode;

	return cfi_memory_read(stack, fp + (uint64_t)HOTSPOT_METHOD_SLOT, &address) &&
	       cfi_memory_read(stack, fp + (uint64_t)saved, &bytecode) &&
	       add_at_bytecode(hotspot, out, hotspot_method_find(&hotspot->lifetimes, address),
			       bytecode);
}

bool hotspot_expand_caller(struct hotspot_process *hotspot, const struct physical_frame *frame,
			   struct cfi_memory *stack, struct vm_expansion *out)
{
	struct physical_frame caller = { .where.is_return = true,
					 .pc = frame->pc,
					 .sp = frame->sp };
	struct vm_expansion own = { out->frames + out->count, .room = out->room - out->count };
	struct hotspot_blob *blob = hotspot_blob_find(&hotspot->code, frame->pc);
	bool is_named = false;

	if (!blob || !own.room)
		return false;
	if (blob->code.kind == BLOB_INTERPRETER)
		is_named = add_interpreted_caller(hotspot, frame->fp, stack, &own);
	else if (blob->code.kind == BLOB_METHOD && is_trusted(hotspot, blob))
		is_named = add_scopes(
			hotspot, blob,
			find_place(hotspot, blob, &caller, find_offset(blob, &caller, stack)),
			&own);
	out->count += is_named ? own.count : 0;
	return is_named && !own.is_cut;
}

bool hotspot_find_call(struct hotspot_process *hotspot, const struct physical_frame *frame,
		       struct cfi_memory *stack, struct vm_frame *call)
{
	struct vm_expansion out = { call, .room = 1 };

	hotspot_expand_caller(hotspot, frame, stack, &out);
	return out.count;
}

bool hotspot_is_caller_in(struct hotspot_process *hotspot, const struct physical_frame *frame,
			  struct cfi_memory *stack, const char *method)
{
	struct vm_frame call;

	return hotspot_find_call(hotspot, frame, stack, &call) &&
	       !strcmp(call.function->name, method);
}

const struct physical_frame *hotspot_innermost_frame(const struct hotspot_process *hotspot)
{
	const struct physical_stack *stack = hotspot->vm.merge.stack;

	for (size_t i = 0; i < stack->frames.count; i++)
		if (hotspot_code_cache_holds(&hotspot->code, stack->frames.items[i].pc))
			return &stack->frames.items[i];
	return NULL;
}

static const struct hotspot_routine *find_stub(struct hotspot_process *hotspot, uint64_t pc)
{
	uint64_t list = hotspot_build_stub_list(hotspot->build, hotspot->vm.module->file);

	if (list && !hotspot_routine_find(&hotspot->stubs, pc))
		hotspot_read_stubs(&hotspot->stubs, &hotspot->jvm, list + hotspot->vm.bias);
	return hotspot_routine_find(&hotspot->stubs, pc);
}

static void expand_stub(struct hotspot_process *hotspot, struct hotspot_blob *blob,
			const struct physical_frame *frame, struct vm_expansion *out)
{
	/* This is the one stub that is known without libjvm's symbols. */
	if (frame->pc == hotspot->call_stub_return) {
		add_routine(hotspot, out, "call_stub");
		return;
	}
	if (frame->where.is_return && hotspot_is_return_barrier(hotspot, blob, frame->pc)) {
		out->is_cut = !hotspot_add_frozen_callers(hotspot, frame, out);
		return;
	}

	const struct hotspot_routine *stub =
		strstr(blob->name, "StubRoutines") || strstr(blob->name, "MethodHandles")
			? find_stub(hotspot, frame->pc)
			: NULL;

	add_routine(hotspot, out, stub && stub->name[0] ? stub->name : blob->name);
}

enum vm_answer hotspot_expand(struct vm *vm, const struct physical_frame *frame,
			      struct vm_expansion *out)
{
	struct hotspot_process *hotspot = hotspot_process_of(vm);

	if (frame->where.is_in_module || !hotspot_code_cache_holds(&hotspot->code, frame->pc))
		return VM_NOT_MINE;

	struct hotspot_blob *blob = hotspot_blob_recall(&hotspot->code, &frame->where);

	if (!blob) {
		blob = hotspot_blob_find(&hotspot->code, frame->pc);
		cached_pc_set_code(&frame->where,
				   blob && !frame->where.is_return ? &blob->code : NULL);
	}
	if (!blob) {
		hotspot_audit_count(&hotspot->audit, AUDIT_COMPILED, false);
		return VM_NOT_MINE;
	}
	if (blob->code.kind == BLOB_METHOD)
		return expand_compiled(hotspot, blob, frame, out);
	if (blob->code.kind != BLOB_INTERPRETER)
		expand_stub(hotspot, blob, frame, out);
	else if (!expand_audited(hotspot, frame, out))
		add_routine(hotspot, out, blob->name);
	return VM_EXPANDED;
}
