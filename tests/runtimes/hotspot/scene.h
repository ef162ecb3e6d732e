/* A process that has the made-up JVM of image.h, and one sample of it. */
#pragma once

#include "image.h"
#include "runtimes/hotspot/frame_shapes.h"
#include "runtimes/hotspot/process.h"
#include "unit/vm_scene.h"

#define SCENE_STACK 0x70000
#define SCENE_STACK_WORDS 32
/* The word of the stack that the interpreted frame's pointer points to. */
#define SCENE_RECORD 16

#define SCENE_OLDEST 8
/* The last of these is newer than any that the reader was tested on. */
#define SCENE_RELEASES 20

extern const struct runtime runtime_hotspot;

struct scene {
	struct vm_scene base;
	struct image image;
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
	record[HOTSPOT_METHOD_SLOT / WORD_SIZE] = image->main;
	record[-1] = stack[2] + FRAME_RECORD_SIZE;
	record[1] = image->stubs + IMAGE_BLOB_CODE + 16;
}

/* The JVM has not been looked at yet. */
static inline struct scene *scene_prepare(unsigned release, struct vm_options options)
{
	struct scene *scene = alloc_one(struct scene);

	vm_scene_init(&scene->base, &runtime_hotspot, options, NAMES_TIDY);
	vm_scene_map(&scene->base, IMAGE_START, IMAGE_CODE_SIZE, false);
	image_init(&scene->image, CONTAINER_OF(scene->base.build, struct hotspot_build, shared),
		   release);
	scene_add_sample(scene);
	return scene;
}

static inline struct scene *scene_create(unsigned release, struct vm_options options)
{
	struct scene *scene = scene_prepare(release, options);

	vm_scene_attach(&scene->base, image_read, &scene->image);
	return scene;
}

/* A time to come stands for a sample that is read as soon as it is taken. */
static inline struct resolved_sample scene_resolve(struct scene *scene, uint64_t time)
{
	scene->sample->time = time;
	return vm_scene_resolve(&scene->base, scene->sample);
}

static inline void scene_destroy(struct scene *scene)
{
	vm_scene_deinit(&scene->base);
	free(scene->sample);
	free(scene);
}
