/* From a physical frame to the JavaScript calls, or the piece of V8, that it stands for. */
#include "cfi/rule.h"
#include "runtimes/v8/process.h"
#include "runtimes/v8/regexp.h"

/* The ids of frames that are no function's. Those of functions stay far below. */
#define BUILTIN_IDS (1ULL << 62)
#define FIXED_IDS (1ULL << 63)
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
	TIER_COUNT,
};

static const struct {
	const char *prefix;
	const char *name;
} tiers[] = {
	[TIER_UNKNOWN] = { "JS:", "" },		  [TIER_INTERPRETED] = { "JS:~", "interpreted" },
	[TIER_BASELINE] = { "JS:^", "baseline" }, [TIER_MAGLEV] = { "JS:+", "maglev" },
	[TIER_TURBOFAN] = { "JS:*", "turbofan" }, [TIER_INLINED] = { "JS:*", "inlined" },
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

static void add_name(const struct work *work, uint64_t id, const char *prefix, const char *name)
{
	add_frame(work, (struct vm_frame){ .id = id, .prefix = prefix, .name = name });
}

static void add_call(const struct work *work, struct v8_call call, enum tier tier)
{
	struct v8_place place = work->v8->context->options.with_lines
					? v8_function_locate(call.function, call.in_script)
					: (struct v8_place){ 0 };

	add_frame(work, (struct vm_frame){ .id = call.function->serial * TIER_COUNT + tier,
					   .prefix = tiers[tier].prefix,
					   .name = call.function->name,
					   .tier = tiers[tier].name,
					   .file = place.path,
					   .line = place.line,
					   .hides_inlined = call.hides_inlined });
}

/* Says that the frames added so far run in this code. */
static void set_code(const struct work *work, struct vm_code code)
{
	work->out->code = code;
	work->out->code_frames = work->out->is_cut ? 0 : work->out->count;
}

static void set_machine_code(const struct work *work, uint64_t id, uint64_t start, uint32_t size,
			     const struct v8_code *code)
{
	set_code(work, (struct vm_code){
			       .id = id,
			       .address = start,
			       .size = size,
			       .offset = (uint32_t)(work->frame->where.address - start),
			       .source = code,
		       });
}

static void add_compiled(const struct work *work, const struct v8_code *code, uint64_t address)
{
	struct v8_call calls[VM_FRAMES_MAX - 2];
	size_t count =
		v8_code_calls(code, (uint32_t)(address - code->start), calls, ARRAY_SIZE(calls));

	for (size_t i = 0; i < count; i++)
		add_call(work, calls[i],
			 i + 1 < count ? TIER_INLINED
				       : TIER_BASELINE + (code->kind - V8_CODE_BASELINE));
}

/* Returns NULL unless the frame is that of a function with a script, and that can be confirmed. */
static struct v8_function *captured_function(const struct work *work)
{
	struct v8_function *function =
		work->captured ? v8_function_find(&work->v8->functions, work->v8->sample->tid,
						  &work->captured->identity)
			       : NULL;

	return function && function->script ? function : NULL;
}

static void add_interpreted(const struct work *work, struct v8_function *function)
{
	const struct vm_options *options = &work->v8->context->options;
	int64_t offset = (int64_t)work->captured->identity.bytecode_offset -
			 (work->v8->heap.layout->bytecode_data - 1);
	struct v8_call call = { .function = function, .in_script = V8_NOWHERE };

	if (options->with_lines || options->with_code)
		v8_function_load_positions(&work->v8->functions, function);
	/* Until the prologue has pushed an offset, and at -1, the function is being entered. */
	if (offset < 0 || work->frame->sp > work->frame->fp - V8_FRAME_OFFSET)
		offset = 0;
	if (offset < function->bytecode_size)
		call.in_script =
			v8_positions_find(&function->positions, (uint32_t)offset).in_script;
	add_call(work, call, TIER_INTERPRETED);
	if (offset < function->bytecode_size && work->out->count == 1)
		set_code(work, (struct vm_code){ .id = function->serial,
						 .size = function->bytecode_size,
						 .offset = (uint32_t)offset,
						 .is_bytecode = true,
						 .source = function });
}

static struct v8_code *find_code(const struct work *work, uint64_t address, bool is_return)
{
	struct v8_process *v8 = work->v8;
	struct v8_code_query query = { .tid = v8->sample->tid,
				       .address = address,
				       .time = v8->sample->time,
				       .is_return = is_return,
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
	uint64_t start;

	if (!function)
		return;

	bool is_code = pc_cache_find(&where, where.cache, find_frameless_return(work), true);
	const struct v8_builtin *builtin =
		is_code ? v8_find_builtin(work->v8, &where, &start) : NULL;
	const struct v8_code *code = is_code && !builtin && !where.is_in_module
					     ? find_code(work, where.address, true)
					     : NULL;

	if (code && code->function &&
	    v8_is_same_function(&code->function->identity, &function->identity))
		add_compiled(work, code, where.address);
	else if (builtin && builtin->is_interpreter_entry)
		add_interpreted(work, function);
	else
		add_call(work, (struct v8_call){ .function = function, .in_script = V8_NOWHERE },
			 TIER_UNKNOWN);
}

static void expand_builtin(const struct work *work, const struct v8_builtin *builtin,
			   uint64_t start)
{
	uint64_t id = BUILTIN_IDS + builtin->offset;
	struct v8_function *function =
		builtin->is_interpreter_entry ? captured_function(work) : NULL;

	if (function) {
		add_interpreted(work, function);
		return;
	}
	add_name(work, id, "", builtin->name);
	set_machine_code(work, id, start, builtin[1].offset - builtin->offset, NULL);
	add_passed_caller(work);
}

static bool expand_wasm(const struct work *work, uint64_t instance)
{
	const struct v8_wasm_function *function =
		v8_wasm_find(&work->v8->wasm, instance, work->frame->where.address);

	if (!function)
		return false;
	add_name(work, function->serial * TIER_COUNT,
		 function->code.index < 0 ? "" : "JS:", function->name);
	set_machine_code(work, function->serial, function->code.start, function->code.size, NULL);
	return true;
}

/* For code of which only the kind is known. A log knows better. */
static bool expand_as(const struct work *work, unsigned number, const char *name)
{
	if (!work->frame->where.is_in_jit_code)
		add_name(work, FIXED_IDS + number, "", name);
	return work->out->count;
}

static bool expand_regexp(const struct work *work, struct v8_code *code)
{
	v8_regexp_name(&work->v8->codes, code,
		       v8_stack_word(work->v8, work->frame->cfa + REGEXP_ARGUMENT));
	if (!code->pattern)
		return expand_as(work, 0, "RegExp");
	add_name(work, code->serial * TIER_COUNT, "", code->pattern);
	set_machine_code(work, code->serial, code->start, code->size, NULL);
	return true;
}

static bool expand_code(const struct work *work, struct v8_code *code)
{
	struct v8_function *function;

	switch (code->kind) {
	case V8_CODE_OTHER:
		return expand_as(work, 1, "Stub");
	case V8_CODE_JS_TO_WASM:
		return expand_as(work, 2, "Stub:js-to-wasm");
	case V8_CODE_REGEXP:
		return expand_regexp(work, code);
	case V8_CODE_TRAMPOLINE:
		function = captured_function(work);
		if (function)
			add_interpreted(work, function);
		return function || expand_as(work, 3, "Builtin:InterpreterEntryTrampoline");
	default:
		add_compiled(work, code, work->frame->where.address);
		set_machine_code(work, code->serial, code->start, code->size, code);
		if (work->captured &&
		    !v8_is_same_function(&work->captured->identity, &code->function->identity))
			add_passed_caller(work);
		return true;
	}
}

static bool expand_generated(const struct work *work)
{
	const struct v8_layout *layout = work->v8->heap.layout;
	const struct physical_frame *frame = work->frame;
	/* A frame that is no function's has twice its type where the context would be. */
	uint64_t marker = work->has_record && !work->captured && frame->sp < frame->fp
				  ? v8_stack_word(work->v8, frame->fp - V8_FRAME_CONTEXT)
				  : 0;

	if (marker && marker == 2 * (uint64_t)layout->wasm_frame)
		return expand_wasm(work, v8_stack_word(work->v8, frame->fp - V8_FRAME_FUNCTION)) ||
		       expand_as(work, 4, "wasm");
	if (marker && marker == 2 * (uint64_t)layout->wasm_to_js_frame)
		return expand_as(work, 5, "wasm-to-js");

	struct v8_code *code = find_code(work, frame->where.address, frame->where.is_return);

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
	return function;
}

bool v8_expand(struct vm *vm, const struct physical_frame *frame, struct vm_expansion *out)
{
	struct v8_process *v8 = CONTAINER_OF(vm, struct v8_process, vm);
	struct work work = { .v8 = v8, .frame = frame, .out = out };
	uint64_t start;
	const struct v8_builtin *builtin = v8_find_builtin(v8, &frame->where, &start);

	if (!builtin && frame->where.is_in_module)
		return false;
	work.has_record = v8_has_record(frame);
	if (work.has_record && frame->fp && frame->sp <= frame->fp - V8_FRAME_FUNCTION)
		work.captured = v8_find_captured(v8, frame->fp);
	if (builtin)
		expand_builtin(&work, builtin, start);
	return builtin || expand_generated(&work);
}
