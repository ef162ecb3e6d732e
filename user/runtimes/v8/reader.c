/* The reader of V8, as Node builds it. docs/internals/v8.md has the whole story. */
#include "base/log.h"
#include "runtimes/v8/tasks.h"

/* Source maps may be of dead scripts, but take too long to read to be given up often. */
#define FULL_MAPS_LIFE (600 * SECOND)

static struct v8_process *process_of(struct vm *vm)
{
	return CONTAINER_OF(vm, struct v8_process, vm);
}

static enum vm_presence examine(const struct elf_file *file, struct vm_build *shared,
				struct error *error)
{
	struct v8_build *build = CONTAINER_OF(shared, struct v8_build, shared);

	build->file_code = file->code;
	return v8_layout_load(&build->layout, file, error);
}

static void deinit_build(struct vm_build *build)
{
	v8_builtins_deinit(&CONTAINER_OF(build, struct v8_build, shared)->builtins);
}

static bool attach(struct vm *vm)
{
	struct v8_process *v8 = process_of(vm);
	struct vm_context *context = vm->context;
	struct v8_build *build = CONTAINER_OF(vm->build, struct v8_build, shared);

	v8->build = build;
	v8->heap.memory = &vm->memory;
	v8->heap.layout = &build->layout;
	v8->maps = (struct v8_source_maps){ &vm->process->proc, &context->source_map_bytes,
					    context->options.with_code };
	v8->scripts =
		(struct v8_scripts){ vm, &v8->heap,
				     context->options.without_source_maps ? NULL : &v8->maps };
	v8->codes.scripts = &v8->scripts;

	vm->process->calls_from_frames = vm->process->has_own_convention = true;
	vm->capture.tag = V8_FRAMES;
	*(struct v8_capture *)vm->capture.layout =
		(struct v8_capture){ .file_code = build->file_code.address,
				     .file_code_size = (uint32_t)build->file_code.size,
				     .shared_offset = (uint8_t)build->layout.function_shared,
				     .script_offset = (uint8_t)build->layout.shared_script };
	return true;
}

static void report_faults(struct v8_process *v8)
{
	const struct v8_layout *layout = v8->heap.layout;

	for (const char *subject; (subject = v8_audit_take_fault(&v8->heap.audit));)
		log_line("cannot read the %s of process %d from its memory: its build of V8 %d.%d "
			 "has "
			 "an unusual layout; use --only-dumps",
			 subject, v8->vm.process->proc.pid, layout->major, layout->minor);
}

static void clear(struct vm *vm, bool is_ending)
{
	struct v8_process *v8 = process_of(vm);

	v8_source_maps_forget(&v8->maps);
	array_free(&v8->late);
	v8->scripts.thread = NULL;
	v8->scripts.newest = v8->scripts.last_found = NULL;
	if (!is_ending)
		return;
	report_faults(v8);
	v8_tasks_forget_all(v8);
	intern_deinit(&v8->maps.warned);
}

/* What only looks like a frame stays on the stack, and comes again in sample after sample. */
static void read_early(struct v8_process *v8, const struct v8_identity *identity)
{
	struct v8_identity *junk =
		&v8->junk[intern_hash(&identity->shared, sizeof(identity->shared)) %
			  ARRAY_SIZE(v8->junk)];

	if ((junk->shared != identity->shared || !v8_is_same_function(junk, identity)) &&
	    !v8_function_find(&v8->scripts, identity))
		*junk = *identity;
}

static void observe(struct vm *vm, const struct sample *sample, bool will_wait)
{
	struct v8_process *v8 = process_of(vm);

	report_faults(v8);
	if (!v8->maps.is_full)
		v8->maps_had_room = sample->time;
	vm->wants_clearing = sample->time > v8->maps_had_room + FULL_MAPS_LIFE;
	if (!will_wait)
		return;

	const struct sample_section *section = sample_section(sample, V8_FRAMES);
	const struct v8_frame *frames = (const void *)section->bytes;

	/* The collector's threads have words that look like frames, but they have no isolate. */
	v8->scripts.thread =
		vm_cache_find(&vm->cache, V8_THREAD_KEY, &sample->tid, sizeof(sample->tid));
	for (size_t i = 0; v8->scripts.thread && i < section->size / sizeof(*frames); i++)
		if (frames[i].fp)
			read_early(v8, &frames[i].identity);
}

static const char *name_callee(struct vm *vm, const struct cached_pc *where)
{
	uint32_t offset;
	const struct v8_builtin_code *builtin = v8_find_builtin(process_of(vm), where, &offset);

	return builtin ? builtin->function.name : NULL;
}

const struct vm_reader v8_reader = {
	.build_size = sizeof(struct v8_build),
	.size = sizeof(struct v8_process),
	.examine = examine,
	.deinit_build = deinit_build,
	.attach = attach,
	.clear = clear,
	.observe = observe,
	.begin = v8_begin,
	.expand = v8_expand,
	.list_tasks = v8_list_tasks,
	.list_lines = v8_list_lines,
	.list_files = v8_list_files,
	.name_callee = name_callee,
	.logged_name = v8_logged_name,
};
