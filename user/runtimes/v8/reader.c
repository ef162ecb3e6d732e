#include "runtimes/v8/reader.h"

#include "runtimes/v8/process.h"

#define PROCESS_BYTES (32 * MIB)
/* Source maps may be of dead scripts, but take too long to read to be given up often. */
#define FULL_MAPS_LIFE (600 * SECOND)

static struct v8_process *process_of(struct vm *vm)
{
	return CONTAINER_OF(vm, struct v8_process, vm);
}

static enum vm_presence examine(const struct elf_file *file, void **build, struct error *error)
{
	struct v8_build found = { .file_code = file->code };
	enum vm_presence presence = v8_layout_load(&found.layout, file, error);

	if (presence == VM_READABLE)
		*build = alloc_copy(&found, sizeof(found));
	return presence;
}

static void forget_build(void *build)
{
	v8_build_destroy(build);
}

static struct vm *attach(const struct vm_target *target, struct capture_settings *capture)
{
	struct v8_process *v8 = alloc_one(struct v8_process);
	struct process *process = target->process;
	struct vm_context *context = target->context;
	struct v8_build *build = target->build;
	const struct v8_layout *layout = &build->layout;

	v8->process = process;
	v8->build = build;
	v8->context = context;
	v8->heap.memory = vm_memory_of_process(&process->proc);
	v8->heap.layout = layout;
	v8->maps.proc = &process->proc;
	v8->maps.shared_bytes = &context->source_map_bytes;
	v8->maps.keeps_sources = context->options.with_code;
	v8->functions.heap = &v8->heap;
	v8->functions.maps = context->options.without_source_maps ? NULL : &v8->maps;
	v8->codes.clock = process->jit.writer.clock;
	v8->codes.functions = v8->wasm.functions = &v8->functions;

	process->calls_from_frames = process->has_own_convention = true;
	capture->vms[0].tag = V8_FRAMES;
	*(struct v8_capture *)capture->vms[0].layout =
		(struct v8_capture){ .file_code = build->file_code.address,
				     .file_code_size = (uint32_t)build->file_code.size,
				     .shared_offset = (uint8_t)layout->function_shared,
				     .script_offset = (uint8_t)layout->shared_script };
	return &v8->vm;
}

static void forget_all(struct v8_process *v8)
{
	v8_wasm_clear(&v8->wasm);
	v8_codes_clear(&v8->codes);
	v8_functions_clear(&v8->functions);
	v8->context->bytes -= v8->charged;
	v8->charged = 0;
}

/* Everything can be read again, so the caches are simply emptied. */
static void keep_within_bounds(struct v8_process *v8, uint64_t time)
{
	size_t bytes = v8->functions.bytes + v8->codes.bytes + v8->wasm.bytes;

	v8->context->bytes += bytes - v8->charged;
	v8->charged = bytes;
	if (!v8->maps.is_full)
		v8->maps_had_room = time;
	if (bytes > PROCESS_BYTES || vm_context_is_overdrawn(v8->context, bytes) ||
	    time > v8->maps_had_room + FULL_MAPS_LIFE)
		forget_all(v8);
}

/* What only looks like a frame stays on the stack, and comes again in sample after sample. */
static void read_early(struct v8_process *v8, uint32_t tid, const struct v8_identity *identity)
{
	struct v8_identity *junk = &v8->junk[v8_identity_hash(identity) % ARRAY_SIZE(v8->junk)];

	if (!v8_is_identical(junk, identity) && !v8_function_find(&v8->functions, tid, identity))
		*junk = *identity;
}

/* The collector's threads have words that look like frames, and each would get its own copies. */
static bool runs_javascript(struct v8_process *v8, const struct sample *sample)
{
	return v8_thread_entry(&v8->functions, sample->tid)->tid == sample->tid;
}

static void observe(struct vm *vm, const struct sample *sample)
{
	const struct sample_section *section = sample_section(sample, V8_FRAMES);
	const struct v8_frame *frames = (const void *)section->bytes;
	struct v8_process *v8 = process_of(vm);

	/* A function that the log names now and then must be the same function there. */
	v8->functions.omits_columns =
		v8->heap.layout->logs_no_columns && process_has_log(v8->process);
	keep_within_bounds(v8, sample->time);
	vm_memory_renew(&v8->heap.memory);
	v8->codes.newest_sample = MAX(v8->codes.newest_sample, (uint64_t)sample->time);
	if (!runs_javascript(v8, sample))
		return;
	for (size_t i = 0; i < section->size / sizeof(*frames); i++)
		if (frames[i].fp)
			read_early(v8, sample->tid, &frames[i].identity);
}

static const char *name_callee(struct vm *vm, const struct cached_pc *where)
{
	uint64_t start;
	const struct v8_builtin *builtin = v8_find_builtin(process_of(vm), where, &start);

	return builtin ? builtin->name : NULL;
}

static void detach(struct vm *vm)
{
	struct v8_process *v8 = process_of(vm);

	forget_all(v8);
	v8_source_maps_deinit(&v8->maps);
	array_free(&v8->late);
	free(v8);
}

const struct vm_reader v8_reader = {
	.runtime = &runtime_node,
	.examine = examine,
	.forget_build = forget_build,
	.attach = attach,
	.observe = observe,
	.begin = v8_begin,
	.expand = v8_expand,
	.list_lines = v8_list_lines,
	.list_files = v8_list_files,
	.name_callee = name_callee,
	.detach = detach,
};
