#include "symbolize/naming.h"

#include "base/cleanup.h"
#include "base/redact.h"

#define MAX_FUNCTIONS (256 * KIB)
#define MAX_PATTERN_BYTES (8 * MIB)

static void forget_functions(struct naming *naming)
{
	intern_deinit(&naming->keys);
	array_free(&naming->functions);
}

void naming_deinit(struct naming *naming)
{
	forget_functions(naming);
	intern_deinit(&naming->patterns);
	idmap_deinit(&naming->kernel_frames);
	naming->generation++;
}

/* Each kind of key has a size of its own, so no two kinds can be equal. */
static struct named_function *function_of(struct naming *naming, const void *key, size_t size)
{
	if (naming->functions.count > MAX_FUNCTIONS)
		forget_functions(naming);

	uint32_t id = intern_add(&naming->keys, key, size);

	return array_at(&naming->functions, id);
}

/* A pattern may be a secret, so it stays out of the profile until it proves to be a literal. */
static uint32_t add_pattern(struct naming *naming, const struct name *name)
{
	if (!name->pattern.length || naming->patterns.arena.bytes > MAX_PATTERN_BYTES)
		return 0;

	AUTO_FREE char *both = alloc_printf("%.*s %s", name->pattern.length, name->pattern.start,
					    name->with_pattern);
	size_t size = strlen(both);

	both[name->pattern.length] = '\0';
	return intern_add(&naming->patterns, both, size) + 1;
}

static struct named_function add_name(struct naming *naming, const struct name *name)
{
	AUTO_FREE char *tier = name->tier.length ? slice_copy(name->tier) : NULL;
	struct function_identity function = name_as_function(name);

	return (struct named_function){
		.call = { .tier = profile_add_name(naming->profile, tier),
			  .traits = name->traits,
			  .pattern = add_pattern(naming, name) },
		.name = profile_add_function(naming->profile, &function),
		.role = name->role,
		.is_unnamed = runtime_is_interpreter(name->function),
	};
}

static struct named_function *find_logged(struct naming *naming,
					  const struct code_location *location)
{
	struct code_version version = code_location_version(location);
	struct named_function *function = function_of(naming, &version, sizeof(version));

	if (function->name)
		return function;

	CLEANUP(name_deinit)
	struct name name = runtime_parse_name(location->describer->runtimes, location->code->name,
					      naming->style);

	*function = add_name(naming, &name);
	return function;
}

/* Returns NULL if no symbol has the location. */
static struct named_function *find_native(struct naming *naming,
					  const struct code_location *location)
{
	struct module *module = location->module;
	struct proc *proc = &location->process->proc;
	const struct elf_symbol *symbol =
		module ? module_find_function(module, proc, location->module_address) : NULL;

	if (!symbol)
		return NULL;

	const uint64_t key[] = { module->serial, symbol->address };
	struct named_function *function = function_of(naming, key, sizeof(key));

	if (function->name)
		return function;

	AUTO_FREE char *name = module_function_name(module, proc, location->module_address);

	function->name = profile_add_name(naming->profile, name);
	function->is_unnamed = name && runtime_is_interpreter(name);
	return function;
}

struct named_function naming_function_at(struct naming *naming, const struct cached_pc *pc)
{
	struct code_location location = cached_pc_location(pc);
	const struct named_function *function =
		(location.code ? find_logged : find_native)(naming, &location);

	return function ? *function : (struct named_function){ 0 };
}

struct jit_lines naming_lines(const struct jit_code *code, unsigned traits)
{
	if (traits & CODE_FALSE_LINES)
		return (struct jit_lines){ 0 };
	return jit_read_lines(code, traits & CODE_DAMAGED_LINES);
}

static uint32_t add_file(const struct naming *naming, const char *file)
{
	AUTO_FREE char *path = redact_path(file);

	return profile_add_name(naming->profile, path);
}

/* `file` is a name, or 0 for a call with no line. */
static struct call call_in_jit_code(const struct naming *naming, struct named_function *function,
				    uint32_t file, uint32_t line)
{
	struct call call = function->call;

	if (!file && !line && function->has_frame)
		return call;
	call.frame = profile_intern_frame(naming->profile,
					  (struct frame){ .function = function->name,
							  .file = file,
							  .number = line,
							  .kind = FRAME_JIT,
							  .role = function->role,
							  .is_unnamed = function->is_unnamed });
	if (!file && !line) {
		function->call = call;
		function->has_frame = true;
	}
	return call;
}

static struct call call_in_log(const struct naming *naming, const struct code_location *location,
			       struct named_function *function)
{
	CLEANUP(jit_lines_deinit) struct jit_lines lines = { 0 };

	if (naming->with_lines)
		lines = naming_lines(location->code, function->call.traits);

	const struct jit_line *line =
		jit_lines_find(&lines, location->address - location->code->address);

	return call_in_jit_code(naming, function, line ? add_file(naming, line->file) : 0,
				line ? line->number : 0);
}

static struct call call_in_file(const struct naming *naming, const struct code_location *location,
				struct named_function *function)
{
	const struct module *module = location->module;
	struct profile *profile = naming->profile;
	const char *label = location->mapping ? location->mapping->label : "";

	if (!function->has_frame)
		function->call.frame = profile_intern_frame(
			profile,
			(struct frame){
				.function = function->name ?: profile_add_name(profile, label),
				.module = profile_add_name(profile, module ? module->path : NULL),
				.build_id = profile_add_name(
					profile, module ? module->file->build_id : NULL),
				.kind = FRAME_NATIVE,
				.is_unnamed = !function->name || function->is_unnamed,
			});
	function->has_frame = true;
	return function->call;
}

struct call naming_pc(struct naming *naming, const struct cached_pc *pc)
{
	if (cached_pc_must_learn(pc, FACT_CALL)) {
		struct code_location location = cached_pc_location(pc);
		struct named_function unknown = { 0 };

		if (location.code)
			pc->entry->call =
				call_in_log(naming, &location, find_logged(naming, &location));
		else
			pc->entry->call = call_in_file(naming, &location,
						       find_native(naming, &location) ?: &unknown);
	}
	return pc->entry->call;
}

static void name_vm_function(struct naming *naming, const struct vm *vm,
			     struct vm_function *function, const char *tier)
{
	AUTO_FREE char *raw = naming->style == NAMES_RAW && vm->reader->logged_name
				      ? vm->reader->logged_name(function, tier)
				      : NULL;
	CLEANUP(name_deinit)
	struct name name = {
		.function = redact_name(function->name),
		.tier = slice_of(tier ?: ""),
		.traits = function->pattern ? CODE_HOLDS_DATA : 0,
		.role = function->role,
		.path = function->start.path ? redact_path(function->start.path) : NULL,
		.line = function->start.line,
		.column = function->start.column,
		.hides_path = function->hides_path,
		.pattern = slice_of(function->pattern ?: ""),
		.with_pattern = function->with_pattern,
	};

	runtime_finish_name(vm->build->runtime, &name, naming->style, raw ?: function->name);
	function->named = add_name(naming, &name);
	function->named_generation = naming->generation;
	function->named_tier = tier;
	function->named_file = NULL;
}

struct call naming_vm_frame(struct naming *naming, const struct vm *vm,
			    const struct vm_frame *frame)
{
	struct vm_function *function = frame->function;

	if (function->named_generation != naming->generation ||
	    (function->named_tier != frame->tier && naming->style != NAMES_TIDY))
		name_vm_function(naming, vm, function, frame->tier);
	if (frame->file && frame->file != function->named_file) {
		function->named_file = frame->file;
		function->file_name = add_file(naming, frame->file);
	}
	if (frame->tier != function->named_tier) {
		function->named_tier = frame->tier;
		function->named.call.tier = profile_add_name(naming->profile, frame->tier);
	}
	return call_in_jit_code(naming, &function->named, frame->file ? function->file_name : 0,
				frame->line);
}

void naming_show_pattern(const struct naming *naming, struct call *call, size_t longest)
{
	const char *pattern = naming_pattern(naming, *call), *whole = strchr(pattern, '\0') + 1;
	bool is_cut = strlen(pattern) >= longest;
	AUTO_FREE char *start =
		is_cut ? alloc_printf("%.*s…",
				      (int)((size_t)(strstr(whole, pattern) - whole) + longest),
				      whole)
		       : NULL;

	call->frame = profile_add_frame(naming->profile,
					&(struct frame_source){ .kind = FRAME_JIT,
								.role = ROLE_RUNTIME,
								.function = start ?: whole });
	if (!is_cut)
		call->traits &= ~(unsigned)CODE_HOLDS_DATA;
}

uint32_t naming_kernel_frame(struct naming *naming, uint64_t address, uint64_t time)
{
	uintptr_t known = (uintptr_t)idmap_get(&naming->kernel_frames, address);

	if (known)
		return (uint32_t)known - 1;

	struct kernel_name name = sampler_kernel_name(naming->sampler, address, time);
	uint32_t frame =
		profile_add_frame(naming->profile, &(struct frame_source){ .kind = FRAME_KERNEL,
									   .function = name.text });

	if (name.is_lasting)
		idmap_set(&naming->kernel_frames, address, (void *)((uintptr_t)frame + 1));
	return frame;
}
