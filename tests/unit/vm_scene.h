/*
 * One VM in a process that does not exist, for the readers' unit tests and fuzzers.
 *
 * Call vm_scene_init(), fill in the reader's own part of `build`, and call vm_scene_attach().
 */
#pragma once

#include "symbolize/resolver.h"
#include "vm/vm.h"

#define VM_SCENE_DEPTH 100

/* It must not move. */
struct vm_scene {
	struct clock clock; /* lower its offset to let time pass */
	struct module_cache modules;
	struct module module; /* it has no file */
	struct process *process;
	struct vm_context context;
	struct vm_build *build;
	struct vm *vm;
	struct profile profile;
	struct resolver resolver;

	/* What vm_scene_expand() gives, from the leaf. */
	struct vm_frame frames[VM_SCENE_DEPTH];
	size_t depth;
	bool is_whole;
	struct vm_function native;  /* `-`, for a frame that the reader left alone */
	struct vm_function omitted; /* `_`, where native frames are missing */
};

static inline enum vm_presence vm_scene_accept(const struct elf_file *file, struct vm_build *build,
					       struct error *error)
{
	(void)file, (void)build, (void)error;
	return VM_READABLE;
}

static inline void vm_scene_init(struct vm_scene *scene, const struct runtime *runtime,
				 struct vm_options options, enum name_style style)
{
	const struct proc nobody = { .leader = -1, .directory = -1, .root = -1, .memory = -1 };
	const struct resolver_options resolving = { .max_depth = VM_SCENE_DEPTH,
						    .name_style = style,
						    .with_lines = options.with_lines };

	*scene = (struct vm_scene){ .context = { .options = options, .clock = &scene->clock },
				    .native.name = "-",
				    .omitted.name = "_" };
	/* The test fills in the build, which has no file to be examined. */
	struct vm_reader blind = *runtime->reader;

	blind.examine = vm_scene_accept;
	vm_build_create(&(struct runtime){ .reader = &blind }, &scene->module, &scene->context,
			NULL);
	scene->build = CONTAINER_OF(scene->module.note, struct vm_build, note);
	scene->build->runtime = runtime;
	scene->process = process_create(&nobody, &scene->clock, 1, 0);
	scene->process->runtimes = scene->process->read_runtimes = runtime_as_set(runtime);
	profile_init(&scene->profile);
	resolver_init(&scene->resolver, &resolving, &scene->profile, NULL);
}

/* Adds executable memory that no file is behind. */
static inline void vm_scene_map(struct vm_scene *scene, uint64_t start, size_t size, bool is_shared)
{
	const struct proc_mapping mapping = { .start = start,
					      .end = start + size,
					      .is_executable = true,
					      .is_shared = is_shared,
					      .path = "" };

	process_add_mapping(scene->process, &mapping, 0, &scene->modules);
}

/* The reader gets its target's memory from `read`. */
static inline void vm_scene_attach(struct vm_scene *scene,
				   size_t (*read)(void *, uint64_t, void *, size_t), void *source)
{
	struct vm *vm = vm_create(scene->build, scene->process);

	vm->module = &scene->module;
	vm->memory = vm_memory_of_process(NULL);
	vm->memory.read = vm->memory.read_bulk = read;
	vm->memory.source = source;
	scene->process->vms = scene->vm = vm;
	if (!vm->reader->attach(vm))
		abort();
}

/* Does the work of such a function, for `count` bytes that stand at `start`. */
static inline size_t vm_scene_read(const uint8_t *bytes, size_t count, uint64_t start,
				   uint64_t address, void *out, size_t size)
{
	uint64_t offset = address - start;

	if (offset >= count)
		return 0;
	size = MIN(size, count - offset);
	memcpy(out, bytes + offset, size);
	return size;
}

/* Unwinds, expands and names the sample. The names go into `profile`. */
static inline struct resolved_sample vm_scene_resolve(struct vm_scene *scene,
						      const struct sample *sample)
{
	vm_observe(scene->vm, sample, false);
	return resolver_resolve(&scene->resolver, sample, scene->process);
}

/* A function's name, with neither its path nor its line. */
static inline const char *vm_scene_name(const struct vm_scene *scene, uint32_t frame)
{
	return profile_name(&scene->profile, profile_frame(&scene->profile, frame)->function);
}

static inline struct vm_expansion vm_scene_room(struct vm_scene *scene)
{
	return (struct vm_expansion){ .frames = scene->frames + scene->depth,
				      .room = VM_SCENE_DEPTH - scene->depth };
}

/*
 * Expands a stack that was made by hand, as the resolver would. It has no frame cache, so a reader
 * that keeps things there needs vm_scene_resolve().
 */
static inline void vm_scene_expand(struct vm_scene *scene, const struct sample *sample,
				   const struct physical_stack *stack)
{
	struct vm_expansion out = { 0 };
	size_t done = 0;

	vm_observe(scene->vm, sample, false);
	vm_begin(scene->vm, sample, stack);
	scene->depth = 0;
	while (done < stack->frames.count && scene->depth < VM_SCENE_DEPTH && !out.is_cut) {
		out = vm_scene_room(scene);
		if (vm_expand(scene->vm, &stack->frames.items[done++], &out) == VM_NOT_MINE)
			out.frames[out.count++] = (struct vm_frame){ &scene->native };
		scene->depth += out.count;
	}
	scene->is_whole = stack->is_whole && !out.is_cut && done == stack->frames.count;
	if (scene->is_whole || scene->depth == VM_SCENE_DEPTH)
		return;
	scene->frames[scene->depth++] = (struct vm_frame){ &scene->omitted };
	out = vm_scene_room(scene);
	vm_merge_add_rest(&scene->vm->merge, &out);
	scene->depth = out.count ? scene->depth + out.count : scene->depth - 1;
	scene->is_whole = out.count && !out.is_cut;
}

static inline void vm_scene_deinit(struct vm_scene *scene)
{
	scene->resolver.observer.on_release(&scene->resolver.observer, scene->process);
	resolver_deinit(&scene->resolver);
	profile_deinit(&scene->profile);
	scene->process->vms = NULL;
	vm_destroy(scene->vm);
	scene->build->note.destroy(&scene->build->note);
	process_release(scene->process);
	module_cache_deinit(&scene->modules);
}
