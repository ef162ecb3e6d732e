#include "annotate/version_copy.h"

#include "arch/instruction.h"
#include "base/cleanup.h"
#include "base/redact.h"
#include "vm/vm.h"

#define LARGEST_CODE MIB
#define TOO_LARGE "Its code is over the limit of 1 MiB"
#define HOLDS_DATA "Its code spells out a pattern, which may be secret; --raw-names shows it"

struct line_copier {
	struct profile *profile;
	struct sources *sources;
	struct version *version;
	const char *file; /* of the last line; NULL before the first */
};

static void copy_logged_code(struct version *version, const struct code_location *location,
			     unsigned traits)
{
	static const char *const caveats[] = {
		[CODE_FROM_PROCESS] =
			"The runtime logged no machine code, so this is from the process",
		[CODE_BLANK] = "The runtime logged zeros in place of its machine code",
		[CODE_ABSENT] = "The runtime logged no machine code for it",
	};

	if (traits & CODE_STAND_IN) {
		version->caveat = "Its code is fake: a trampoline into the interpreter";
		return;
	}
	if (version->size > LARGEST_CODE) {
		version->caveat = TOO_LARGE;
		return;
	}

	uint8_t *bytes = alloc_bytes(version->size);
	enum code_origin origin = machine_code_copy(location, bytes);

	version->caveat = caveats[origin];
	if (origin == CODE_FROM_DUMP)
		version->address = jit_load_address(location->code);
	if (origin <= CODE_FROM_PROCESS)
		version->bytes = bytes;
	else
		free(bytes);
}

static void copy_vm_code(struct version *version, const struct code_location *location,
			 const struct vm_code *code)
{
	if (code->form == VM_SOURCE_LINES) {
		version->is_by_line = true;
		version->tier = 0;
	} else if (code->form == VM_BYTECODE) {
		version->caveat = "Its offsets are those of bytecodes, which are not shown";
	} else if (location->code && location->code->address == version->address &&
		   location->code->size == code->size) {
		copy_logged_code(version, location, 0);
	} else if (code->size > LARGEST_CODE) {
		version->caveat = TOO_LARGE;
	} else {
		uint8_t *bytes = alloc_bytes(code->size);

		if (machine_code_read_unlogged(location, version->address, bytes, code->size) ==
		    code->size) {
			version->bytes = bytes;
			return;
		}
		free(bytes);
		version->caveat = "Its code had gone before it could be read";
	}
}

static void add_line(const struct vm_line *line, void *context)
{
	struct line_copier *copier = context;
	struct version *version = copier->version;
	size_t count = version->lines.count;
	struct version_line last =
		count ? version->lines.items[count - 1] : (struct version_line){ 0 };
	bool is_same_file = copier->file && !strcmp(copier->file, line->file);

	if (count >= LARGEST_CODE || (is_same_file && last.line == line->number))
		return;

	AUTO_FREE char *path = is_same_file ? NULL : redact_path(line->file);

	*array_add(&version->lines) = (struct version_line){
		.offset = line->offset,
		.file = path ? profile_add_name(copier->profile, path) : last.file,
		.line = line->number,
		.text = line->text ? sources_add_line(copier->profile, line->text) : 0,
		.proof = sources_add_proof(copier->sources, line->proof),
	};
	copier->file = line->file;
}

static void copy_logged_lines(struct line_copier *copier, const struct jit_code *code,
			      unsigned traits)
{
	CLEANUP(jit_lines_deinit) struct jit_lines lines = naming_lines(code, traits);

	for (EACH(line, &lines.sorted))
		add_line(&(struct vm_line){ .offset = line->offset,
					    .number = line->number,
					    .file = line->file },
			 copier);
}

/* Returns 0 if it has no name. A VM's reader needs no symbols for the VM's own routines. */
static uint32_t name_target(const struct version_copier *copier, const struct cached_pc *target)
{
	const char *routine = NULL;

	for (struct vm *vm = target->cache->process->vms; vm && !routine; vm = vm->next)
		if (vm->reader->name_callee)
			routine = vm->reader->name_callee(vm, target);
	return routine ? profile_add_name(copier->profile, routine)
		       : naming_function_at(copier->naming, target).name;
}

static void name_targets(const struct version_copier *copier, struct version *version,
			 struct frame_cache *cache)
{
	struct cursor code = cursor_over(version->bytes, version->size);
	struct code_reference call = { 0 };
	struct cached_pc target;

	while (arch_next_reference(code, version->address, &call)) {
		if (call.target - version->address < version->size ||
		    !frame_cache_find(&target, cache, call.target, false))
			continue;

		uint32_t callee = name_target(copier, &target);

		if (callee)
			*array_add(&version->targets) = (struct version_target){
				.offset = call.offset,
				.name = callee,
			};
	}
}

struct version *version_copy(const struct version_copier *copier,
			     const struct active_function *function)
{
	struct code_location location = active_function_location(function);
	struct version *version = alloc_one(struct version);
	struct line_copier lines = { .profile = copier->profile,
				     .sources = copier->sources,
				     .version = version };
	struct vm_code *code = function->code;
	struct call call = function->call;

	version->function = call_function(copier->profile, call);
	version->tier = call.tier;
	if (!code)
		version->address = location.code->address;
	else if (code->form == VM_MACHINE_CODE)
		version->address = code->start ?: location.address - function->offset;
	version->size = code ? code->size : location.code->size;
	if (call.traits & CODE_HOLDS_DATA) {
		version->caveat = HOLDS_DATA;
	} else if (code) {
		copy_vm_code(version, &location, code);
		vm_list_lines(function->vm, code, add_line, &lines);
	} else {
		copy_logged_code(version, &location, call.traits);
		copy_logged_lines(&lines, location.code, call.traits);
	}
	if (version->lines.count)
		version->reader = sources_add_reader(copier->sources, location.process);
	if (version->bytes)
		name_targets(copier, version, function->physical->where.cache);
	return version;
}
