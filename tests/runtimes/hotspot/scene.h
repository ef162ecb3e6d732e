/* A process that has the made-up JVM of hotspot_image.h, and one sample of it. */
#pragma once

#include "image.h"
#include "runtimes/hotspot/frame_shapes.h"
#include "runtimes/hotspot/process.h"
#include "runtimes/hotspot/reader.h"
#include "symbolize/resolver.h"

#define SCENE_DEPTH 100
#define SCENE_STACK 0x70000
#define SCENE_STACK_WORDS 32
/* The word of the stack that the interpreted frame's pointer points to. */
#define SCENE_RECORD 16

static const unsigned scene_releases[] = { 8, 11, 17, 21, 25 };

struct scene {
	struct image image;
	struct clock clock;
	struct module_cache modules;
	struct module library;
	struct process *process;
	struct vm_context context;
	struct vm *vm;
	struct resolver resolver;
	struct sample *sample;
	uint64_t *stack;
};

/* The call stub has called Shop.main, which is interpreted, and that the compiled code. */
static inline void scene_add_sample(struct scene *scene)
{
	const uint32_t size = SCENE_STACK_WORDS * WORD_SIZE;
	const struct image *image = &scene->image;
	struct sample *sample = scene->sample =
		alloc_zeroed(1, sizeof(*sample) + sizeof(struct sample_section) + size);
	struct sample_section *section = (void *)sample->data;
	uint64_t *stack = scene->stack = (void *)section->bytes, *record = stack + SCENE_RECORD;

	*sample = (struct sample){ .weight = 1,
				   .flags = SAMPLE_HAS_USER,
				   .stack_base = SCENE_STACK + size,
				   .data_size = sizeof(*section) + size };
	*section = (struct sample_section){ .tag = SECTION_STACK,
					    .size = size,
					    .address = SCENE_STACK };
	sample->registers[REG_PC] = image->compiled + IMAGE_BLOB_CODE + 8;
	sample->registers[REG_SP] = SCENE_STACK;
	stack[2] = SCENE_STACK + SCENE_RECORD * WORD_SIZE;
	stack[3] = image->interpreter + IMAGE_BLOB_CODE + 64;
	record[hotspot_bytecode_slot(image->layout.release) / WORD_SIZE] = image->main_bytecode + 5;
	record[hotspot_method_slot() / WORD_SIZE] = image->main;
	record[-1] = stack[2] + FRAME_RECORD_SIZE;
	record[1] = image->stubs + IMAGE_BLOB_CODE + 16;
}

static inline struct scene *scene_create(unsigned release, struct vm_options options)
{
	const struct proc nobody = { .leader = -1, .directory = -1, .root = -1, .memory = -1 };
	const struct proc_mapping code = { .start = IMAGE_START,
					   .end = IMAGE_START + IMAGE_CODE_SIZE,
					   .is_executable = true,
					   .path = "" };
	const struct resolver_options resolving = { .max_depth = SCENE_DEPTH,
						    .with_lines = options.with_lines };
	struct scene *scene = alloc_one(struct scene);
	struct capture_settings capture = { 0 };

	image_init(&scene->image, release);
	scene_add_sample(scene);
	scene->context = (struct vm_context){ .options = options, .attached = 1 };
	scene->process = process_create(&nobody, &scene->clock, 1, 0);
	scene->process->runtimes = runtime_as_set(&runtime_hotspot);
	process_add_mapping(scene->process, &code, 0, &scene->modules);
	scene->vm = hotspot_reader.attach(&(struct vm_target){ .process = scene->process,
							       .build = &scene->image.build,
							       .context = &scene->context },
					  &capture);
	*scene->vm = (struct vm){ .reader = &hotspot_reader, .module = &scene->library };

	struct vm_memory *memory = &CONTAINER_OF(scene->vm, struct hotspot_process, vm)->jvm.memory;

	memory->read = image_read;
	memory->source = &scene->image;
	resolver_init(&scene->resolver, &resolving, NULL);
	return scene;
}

/* A time to come stands for a sample that is read as soon as it is taken. */
static inline void scene_observe(struct scene *scene, uint64_t time)
{
	scene->sample->time = time;
	hotspot_reader.observe(scene->vm, scene->sample);
}

static inline struct resolved_sample scene_resolve(struct scene *scene, uint64_t time)
{
	scene_observe(scene, time);
	return resolver_resolve(&scene->resolver, scene->sample, scene->process, scene->vm);
}

static inline void scene_destroy(struct scene *scene)
{
	scene->resolver.observer.on_release(&scene->resolver.observer, scene->process, true);
	resolver_deinit(&scene->resolver);
	hotspot_reader.detach(scene->vm);
	process_release(scene->process);
	module_cache_deinit(&scene->modules);
	free(scene->sample);
	free(scene);
}
