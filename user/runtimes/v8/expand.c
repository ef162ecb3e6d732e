/* From a physical frame to the JavaScript calls, or the piece of V8, that it stands for. */
#include "cfi/rule.h"
#include "runtimes/v8/logged_names.h"
#include "runtimes/v8/process.h"
#include "runtimes/v8/regexp.h"

/* Code can be running before its frame is complete, or after, only this near the leaf. */
#define NEAR_LEAF 512
/* From its CFA to the ninth argument of a regular expression's code, which is its object. */
#define REGEXP_ARGUMENT ((8 - ARCH_ARGUMENT_REGISTERS) * WORD_SIZE)

enum tier {
	TIER_UNKNOWN,
	TIER_INTERPRETED,
	TIER_BASELINE,
	TIER_MAGLEV,
	TIER_TURBOFAN,
	TIER_INLINED,
};

static const struct {
	const char *marker;
	const char *name;
} tiers[] = {
	[TIER_UNKNOWN] = { "", NULL },	       [TIER_INTERPRETED] = { "~", "interpreted" },
	[TIER_BASELINE] = { "^", "baseline" }, [TIER_MAGLEV] = { "+", "maglev" },
	[TIER_TURBOFAN] = { "*", "turbofan" }, [TIER_INLINED] = { "*", "inlined" },
};

/* One physical frame as it is worked on. */
struct work {
	struct v8_process *v8;
	const struct physical_frame *frame;
	struct vm_expansion *out;
	bool has_record;		 /* the frame pointer is its own */
	const struct v8_frame *captured; /* what BPF found there; or NULL */
};

static void add_frame(const struct work *work, struct vm_frame frame)
{
	if (work->out->count < work->out->room)
		work->out->frames[work->out->count++] = frame;
	else
		work->out->is_cut = true;
}

static void add_call(const struct work *work, struct v8_call call, enum tier tier)
{
	struct v8_place place = work->v8->vm.context->options.with_lines
					? v8_function_locate(call.function, call.in_script)
					: (struct v8_place){ 0 };

	add_frame(work, (struct vm_frame){ &call.function->function, tiers[tier].name, place.path,
					   place.line, .hides_inlined = call.hides_inlined });
}

/* Says that the last frame owns the physical frame's code. */
static void set_code(const struct work *work, struct vm_code *code, uint64_t offset)
{
	if (!work->out->is_cut)
		vm_frame_set_machine_code(&work->out->frames[work->out->count - 1], code,
					  (uint32_t)offset);
}

static void add_own_code(const struct work *work, struct vm_function *function, const char *tier,
			 struct vm_code *code)
{
	add_frame(work, (struct vm_frame){ function, tier });
	set_code(work, code, work->frame->where.address - code->start);
}

static void add_compiled(const struct work *work, const struct v8_code *code, uint64_t address)
{
	struct v8_call calls[VM_FRAMES_MAX - 2];
	size_t count = v8_code_calls(code, (uint32_t)(address - code->code.start), calls,
				     ARRAY_SIZE(calls));

	for (size_t i = 0; i < count; i++)
		add_call(work, calls[i],
			 i + 1 < count ? TIER_INLINED
				       : TIER_BASELINE + (code->code.kind - V8_CODE_BASELINE));
}

/* Returns NULL unless the frame is that of a function with a script, and that can be confirmed. */
static struct v8_function *captured_function(const struct work *work)
{
	return work->captured ? v8_function_find(&work->v8->scripts, &work->captured->identity)
			      : NULL;
}

/* Returns where an interpreted frame is in its bytecode. The caller checks that it is within. */
static uint64_t find_bytecode_offset(const struct work *work)
{
	const struct v8_process *v8 = work->v8;
	uint32_t first = v8->heap.layout->bytecode_data - 1;
	uint32_t saved = work->captured->identity.bytecode_offset;

	/* A handler saves the offset in the frame only before it calls something. */
	if (work->frame->fp == v8->running_fp)
		return v8->sample->registers[V8_REG_BYTECODE_OFFSET] - first;
	/* Until the prologue has pushed an offset, and at -1, the function is being entered. */
	if (saved < first || work->frame->sp > work->frame->fp - V8_FRAME_OFFSET)
		return 0;
	return saved - first;
}

static void add_interpreted(const struct work *work, struct v8_function *function)
{
	struct v8_process *v8 = work->v8;
	uint64_t offset = find_bytecode_offset(work);
	struct v8_bytecode *bytecode =
		vm_wants_lines(&v8->vm)
			? v8_bytecode_find(&v8->scripts, &work->captured->identity, function)
			: NULL;
	struct v8_call call = { .function = function, .in_script = V8_NOWHERE };

	if (bytecode && offset >= bytecode->code.size)
		bytecode = NULL;
	if (bytecode)
		call.in_script =
			v8_positions_find(&bytecode->positions, (uint32_t)offset).in_script;
	add_call(work, call, TIER_INTERPRETED);
	if (bytecode && work->out->count == 1) {
		work->out->frames->code = &bytecode->code;
		work->out->frames->offset = (uint32_t)offset;
	}
}

static struct v8_code *find_code(const struct work *work, const struct cached_pc *where)
{
	struct v8_process *v8 = work->v8;
	struct v8_code_query query = { where, v8->sample->tid, v8->sample->time,
				       .has_frame = work->captured };
	uint64_t sp = v8->sample->registers[REG_SP];

	if (work->captured)
		query.candidates[query.count++] = &work->captured->identity;
	if (work->frame->sp - sp >= NEAR_LEAF)
		return v8_codes_find(&v8->codes, &query);

	/* A function is in a register as it starts, and its frame is just below as it returns. */
	const struct v8_frame *others[] = {
		v8_find_captured(v8, 0), v8_find_captured(v8, work->frame->cfa - FRAME_RECORD_SIZE),
		v8_find_captured(v8, sp + ARCH_CALL_PUSHES - FRAME_RECORD_SIZE)
	};

	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (others[i])
			query.candidates[query.count++] = &others[i]->identity;
	return v8_codes_find(&v8->codes, &query);
}

/* Where the code would return to if it had done nothing to the stack; 0 if that is unknown. */
static uint64_t find_frameless_return(const struct work *work)
{
	struct registers own = { .known = work->frame->is_leaf ? REGISTERS_ALL : 0 }, caller;
	struct cfi_rule rule;

	memcpy(own.value, work->v8->sample->registers, sizeof(own.value));
	registers_set(&own, REG_SP, work->frame->sp);
	cfi_rule_init_entry(&rule);
	return cfi_rule_apply(&rule, &own, &work->v8->stack.memory, &caller) ? caller.value[REG_PC]
									     : 0;
}

/*
 * Code with no frame of its own runs with its caller's frame pointer, so a walk that had to go by
 * that has passed over the caller. This puts it back.
 */
static void add_passed_caller(const struct work *work)
{
	struct v8_function *function = captured_function(work);
	struct cached_pc where = work->frame->where;
	uint32_t offset;

	if (!function)
		return;

	bool is_code = frame_cache_find(&where, where.cache, find_frameless_return(work), true);
	const struct v8_builtin_code *builtin =
		is_code ? v8_find_builtin(work->v8, &where, &offset) : NULL;
	const struct v8_code *code =
		is_code && !builtin && !where.is_in_module ? find_code(work, &where) : NULL;

	if (code && code->function && v8_code_is_of(code, &work->captured->identity))
		add_compiled(work, code, where.address);
	else if (builtin && builtin->is_interpreter_entry)
		add_interpreted(work, function);
	else
		add_call(work, (struct v8_call){ .function = function, .in_script = V8_NOWHERE },
			 TIER_UNKNOWN);
}

static enum vm_answer expand_builtin(const struct work *work, struct v8_builtin_code *builtin,
				     uint32_t offset)
{
	struct v8_function *function =
		builtin->is_interpreter_entry ? captured_function(work) : NULL;

	if (function) {
		add_interpreted(work, function);
		return VM_EXPANDED;
	}
	add_frame(work, (struct vm_frame){ &builtin->function });
	set_code(work, &builtin->code, offset);
	if (!builtin->is_handler)
		add_passed_caller(work);
	else if ((function = captured_function(work)))
		add_interpreted(work, function);
	return VM_EXPANDED;
}

static enum vm_answer expand_wasm(const struct work *work, uint64_t instance)
{
	struct v8_process *v8 = work->v8;
	struct v8_wasm_function *wasm = v8_wasm_find(&v8->vm, &v8->heap, &v8->wasm_module, instance,
						     work->frame->where.address);

	if (!wasm)
		return VM_NOT_MINE;
	add_own_code(work, &wasm->function,
		     wasm->read.index < 0		   ? NULL
		     : wasm->read.tier == V8_WASM_TURBOFAN ? "turbofan"
							   : "liftoff",
		     &wasm->code);
	return VM_EXPANDED;
}

/* For code of which only the kind is known. A log knows better. */
static enum vm_answer expand_as(const struct work *work, const char *name)
{
	if (work->frame->where.is_in_jit_code)
		return VM_NOT_MINE;
	add_frame(work, (struct vm_frame){ vm_routine(&work->v8->vm.cache, name) });
	return VM_EXPANDED;
}

static enum vm_answer expand_regexp(const struct work *work, struct v8_code *code)
{
	v8_regexp_name(&work->v8->scripts, code,
		       stack_copy_word(&work->v8->stack, work->frame->cfa + REGEXP_ARGUMENT));
	if (!code->pattern)
		return expand_as(work, "RegExp");
	add_own_code(work, code->pattern, NULL, &code->code);
	return VM_EXPANDED;
}

static enum vm_answer expand_compiled(const struct work *work, struct v8_code *code)
{
	const struct cached_pc *where = &work->frame->where;
	bool has_passed_caller = work->captured && !v8_code_is_of(code, &work->captured->identity);

	work->out->lasts = !has_passed_caller && where->entry->code == &code->code;
	if (work->out->lasts && where->entry->expansion)
		return VM_AS_BEFORE;
	add_compiled(work, code, where->address);
	set_code(work, &code->code, where->address - code->code.start);
	if (has_passed_caller)
		add_passed_caller(work);
	return VM_EXPANDED;
}

static enum vm_answer expand_code(const struct work *work, struct v8_code *code)
{
	struct v8_function *function;

	switch (code->code.kind) {
	case V8_CODE_OTHER:
		return expand_as(work, "Stub");
	case V8_CODE_JS_TO_WASM:
		return expand_as(work, "Stub:js-to-wasm");
	case V8_CODE_REGEXP:
		return expand_regexp(work, code);
	case V8_CODE_TRAMPOLINE:
		function = captured_function(work);
		if (!function)
			return expand_as(work, "Builtin:InterpreterEntryTrampoline");
		add_interpreted(work, function);
		return VM_EXPANDED;
	default:
		return expand_compiled(work, code);
	}
}

static enum vm_answer expand_generated(const struct work *work)
{
	const struct v8_layout *layout = work->v8->heap.layout;
	const struct physical_frame *frame = work->frame;
	/* A frame that is no function's has twice its type where the context would be. */
	uint64_t marker = work->has_record && !work->captured && frame->sp < frame->fp
				  ? stack_copy_word(&work->v8->stack, frame->fp - V8_FRAME_CONTEXT)
				  : 0;

	if (marker && marker == 2 * (uint64_t)layout->wasm_frame)
		return expand_wasm(work,
				   stack_copy_word(&work->v8->stack, frame->fp - V8_FRAME_FUNCTION))
			       ?: expand_as(work, "wasm");
	if (marker && marker == 2 * (uint64_t)layout->wasm_to_js_frame)
		return expand_as(work, "wasm-to-js");

	struct v8_code *code = find_code(work, &frame->where);

	if (code)
		return expand_code(work, code);
	if (!work->captured)
		return expand_wasm(work, 0);

	/* The code has gone since the sample, but BPF saw whose frame this was. */
	struct v8_function *function = captured_function(work);

	if (function)
		add_call(work,
			 (struct v8_call){ .function = function,
					   .in_script = V8_NOWHERE,
					   .hides_inlined = true },
			 TIER_UNKNOWN);
	return function ? VM_EXPANDED : VM_NOT_MINE;
}

enum vm_answer v8_expand(struct vm *vm, const struct physical_frame *frame,
			 struct vm_expansion *out)
{
	struct v8_process *v8 = CONTAINER_OF(vm, struct v8_process, vm);
	struct work work = { .v8 = v8, .frame = frame, .out = out };
	uint32_t offset;
	struct v8_builtin_code *builtin = v8_find_builtin(v8, &frame->where, &offset);

	if (!builtin && frame->where.is_in_module)
		return VM_NOT_MINE;
	work.has_record = v8_has_record(frame);
	if (work.has_record && frame->fp && frame->sp <= frame->fp - V8_FRAME_FUNCTION)
		work.captured = v8_find_captured(v8, frame->fp);
	return builtin ? expand_builtin(&work, builtin, offset) : expand_generated(&work);
}

char *v8_logged_name(const struct vm_function *function, const char *tier)
{
	const struct source_position *start = &function->start;
	size_t index = ARRAY_SIZE(tiers) - 1;

	if (function->role == ROLE_RUNTIME)
		return function->pattern ? alloc_string(function->with_pattern) : NULL;
	if (!start->path)
		return alloc_printf(
			"JS:%s-%d-%s", function->name,
			CONTAINER_OF(function, struct v8_wasm_function, function)->read.index,
			tier);
	while (index && (!tier || strcmp(tiers[index].name, tier) != 0))
		index--;
	return alloc_printf(start->column ? "JS:%s%s %s:%u:%u" : "JS:%s%s %s:%u",
			    tiers[index].marker,
			    strcmp(function->name, V8_ANONYMOUS) != 0 ? function->name : "",
			    start->path, start->line, start->column);
}
