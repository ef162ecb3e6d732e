#include "symbolize/naming.h"

#include "base/cleanup.h"
#include "base/redact.h"
#include "runtime/pattern.h"

#define NO_FRAME UINT32_MAX
#define MAX_FUNCTIONS (256 * KIB)
#define RECENT_BITS 12

struct named_function {
	struct function_name name;
	uint32_t frame; /* NO_FRAME until it is known, and where it differs by address */
};

struct vm_frame_key {
	uint64_t process;
	uint64_t id;
	const char *tier;
	const char *file;
	uint64_t line;
};

/* Finding one of these misses the CPU's cache once, where `keys` does so four times. */
struct recent_vm_frame {
	struct vm_frame_key key;
	struct named_function function;
} __attribute__((aligned(ARCH_CACHE_LINE)));

void naming_deinit(struct naming *naming)
{
	free(naming->recent);
	naming->recent = NULL;
	intern_deinit(&naming->keys);
	array_free(&naming->functions);
	array_free(&naming->by_pc);
	idmap_deinit(&naming->kernel_frames);
}

/*
 * Gives a function its entry, and `*is_new` tells the caller to name it. Each kind of key has a
 * size of its own, so no two kinds can be equal.
 */
static struct named_function *add_function(struct naming *naming, const void *key, size_t size,
					   bool *is_new)
{
	uint32_t id = intern_add(&naming->keys, key, size);

	*is_new = id == naming->functions.count;
	if (*is_new)
		*array_add(&naming->functions) = (struct named_function){ .frame = NO_FRAME };
	return &naming->functions.items[id];
}

static struct function_name add_logged_name(const struct naming *naming,
					    const struct process *process, const char *raw,
					    const char *known_tier)
{
	CLEANUP(name_deinit)
	struct name name = runtime_tidy_in_tier(process->runtimes, raw, naming->style, known_tier);
	AUTO_FREE char *tier =
		name.tier.length ? alloc_printf("%.*s", name.tier.length, name.tier.start) : NULL;
	struct function_identity function = name_as_function(&name);

	return (struct function_name){
		.function = profile_add_function(naming->names, &function),
		.tier = profile_add_name(naming->names, tier),
		.traits = name.traits,
		.with_pattern = name.traits & CODE_HOLDS_DATA && pattern_in_name(raw).length
					? profile_add_name(naming->names, pattern_full_name(raw))
					: 0,
	};
}

static struct named_function *find_jit_function(struct naming *naming,
						const struct code_location *location)
{
	struct code_version version = code_location_version(location);
	bool is_new;
	struct named_function *function = add_function(naming, &version, sizeof(version), &is_new);

	if (is_new)
		function->name =
			add_logged_name(naming, location->describer, location->code->name, NULL);
	return function;
}

/* Returns NULL if the location is in no symbol. */
static struct named_function *find_native_function(struct naming *naming,
						   const struct code_location *location)
{
	struct module *module = location->module;
	struct proc *proc = &location->process->proc;
	const struct elf_symbol *symbol =
		module ? module_find_function(module, proc, location->module_address) : NULL;
	bool is_new;

	if (!symbol)
		return NULL;

	const uint64_t key[] = { module->serial, symbol->address };
	struct named_function *function = add_function(naming, key, sizeof(key), &is_new);

	if (is_new) {
		AUTO_FREE char *name = module_function_name(module, proc, location->module_address);

		function->name.function = profile_add_name(naming->names, name);
	}
	return function;
}

struct jit_lines naming_lines(const struct jit_code *code, unsigned traits)
{
	if (traits & CODE_FALSE_LINES)
		return (struct jit_lines){ 0 };
	return jit_read_lines(code, traits & CODE_V8_LINES);
}

uint32_t naming_jit_frame(const struct naming *naming, uint32_t name, const char *file,
			  uint32_t line)
{
	struct function_identity function = profile_function(naming->names, name);
	AUTO_FREE char *path = file ? redact_path(file) : NULL;
	struct frame_source frame = { .kind = FRAME_JIT,
				      .function = function.name,
				      .start = function.start,
				      .file = path,
				      .number = line };

	return profile_add_frame(naming->names, &frame);
}

static uint32_t jit_frame(const struct naming *naming, const struct code_location *location,
			  struct function_name name)
{
	CLEANUP(jit_lines_deinit) struct jit_lines lines = { 0 };

	if (naming->with_lines)
		lines = naming_lines(location->code, name.traits);

	const struct jit_line *line =
		jit_lines_find(&lines, location->address - location->code->address);

	return naming_jit_frame(naming, name.function, line ? line->file : NULL,
				line ? line->number : 0);
}

static uint32_t native_frame(const struct naming *naming, const struct code_location *location,
			     struct function_name name)
{
	const struct module *module = location->module;
	const char *label = location->mapping ? location->mapping->label : "";
	struct frame_source frame = {
		.kind = FRAME_NATIVE,
		.function = name.function ? profile_name(naming->names, name.function) : label,
		.is_unnamed = !name.function,
		.module = module ? module->path : NULL,
		.build_id = module ? module->file->build_id : NULL,
	};

	return profile_add_frame(naming->names, &frame);
}

static struct named_code name_location(struct naming *naming, const struct code_location *location)
{
	struct named_function *function = location->code ? find_jit_function(naming, location)
							 : find_native_function(naming, location);
	struct named_code code = { .frame = NO_FRAME, .is_known = true };

	if (function) {
		code.name = function->name;
		code.frame = function->frame;
	}
	if (code.frame == NO_FRAME)
		code.frame = location->code ? jit_frame(naming, location, code.name)
					    : native_frame(naming, location, code.name);
	if (function && !(location->code && naming->with_lines))
		function->frame = code.frame;
	return code;
}

struct named_code naming_pc(struct naming *naming, const struct cached_pc *pc)
{
	if (naming->pc_generation != pc->cache->generation ||
	    naming->functions.count > MAX_FUNCTIONS)
		naming_deinit(naming);
	naming->pc_generation = pc->cache->generation;

	struct named_code *code = array_at(&naming->by_pc, pc->id);

	if (!code->is_known) {
		struct code_location location = cached_pc_location(pc);

		*code = name_location(naming, &location);
	}
	return *code;
}

static struct named_function find_vm_function(struct naming *naming, const struct process *process,
					      const struct vm_frame *frame,
					      const struct vm_frame_key *key)
{
	bool is_new;
	struct named_function *function = add_function(naming, key, sizeof(*key), &is_new);

	if (is_new) {
		AUTO_FREE char *raw = alloc_printf("%s%s", frame->prefix, frame->name);

		function->name = add_logged_name(naming, process, raw, frame->tier);
		function->frame =
			naming_jit_frame(naming, function->name.function, frame->file, frame->line);
	}
	return *function;
}

struct named_code naming_vm_frame(struct naming *naming, const struct process *process,
				  const struct vm_frame *frame)
{
	const struct vm_frame_key key = { process->serial, frame->id, frame->tier, frame->file,
					  frame->line };
	uint64_t hash = (key.id + (key.line << 32) + (key.process << 48)) * 0x9e3779b97f4a7c15;

	if (!naming->recent)
		naming->recent = alloc_zeroed_aligned(sizeof(*naming->recent) << RECENT_BITS,
						      sizeof(*naming->recent));

	struct recent_vm_frame *recent = &naming->recent[hash >> (64 - RECENT_BITS)];

	if (memcmp(&recent->key, &key, sizeof(key)) != 0)
		*recent = (struct recent_vm_frame){ key, find_vm_function(naming, process, frame,
									  &key) };
	return (struct named_code){ .name = recent->function.name,
				    .frame = recent->function.frame,
				    .is_known = true };
}

uint32_t naming_kernel_frame(struct naming *naming, uint64_t address, uint64_t time)
{
	uintptr_t known = (uintptr_t)idmap_get(&naming->kernel_frames, address);

	if (known)
		return (uint32_t)known - 1;

	struct kernel_name name = sampler_kernel_name(naming->sampler, address, time);
	uint32_t frame =
		profile_add_frame(naming->names, &(struct frame_source){ .kind = FRAME_KERNEL,
									 .function = name.text });

	if (name.is_lasting)
		idmap_set(&naming->kernel_frames, address, (void *)((uintptr_t)frame + 1));
	return frame;
}
