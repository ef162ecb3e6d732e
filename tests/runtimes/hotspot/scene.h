/* A process that has the made-up JVM of image.h, and one sample of it. */
#pragma once

#include "java_image.h"
#include "runtimes/hotspot/frame_shapes.h"
#include "runtimes/hotspot/process.h"
#include "unit/vm_scene.h"

#define SCENE_STACK 0x70000
#define SCENE_STACK_WORDS 32
/* The word of the stack that the interpreted frame's pointer points to. */
#define SCENE_RECORD 16

#define SCENE_CHUNK_WORDS 20

#define SCENE_OLDEST 8
/* The last of these is newer than any that the reader was tested on. */
#define SCENE_RELEASES 20

extern const struct runtime runtime_hotspot;

struct scene {
	struct vm_scene base;
	struct image image;
	struct sample *sample;
	struct java_image java;
	uint64_t *stack;
	uint64_t *chunks; /* in the sample, once it has resumed */
};

/* The call stub has called Shop.main, which is interpreted, and that the compiled code. */
static inline void scene_add_sample(struct scene *scene)
{
	const uint32_t size = SCENE_STACK_WORDS * WORD_SIZE;
	const struct image *image = &scene->image;
	struct sample *sample = scene->sample =
		alloc_zeroed(1, sizeof(*sample) + 2 * sizeof(struct sample_section) + size +
					SCENE_CHUNK_WORDS * WORD_SIZE);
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

/* The thread is in Unsafe.park(), which the call stub has called. */
static inline void scene_park(struct scene *scene)
{
	scene->sample->registers[REG_PC] = scene->stack[3];
	scene->sample->registers[REG_FP] = scene->stack[2];
	scene->stack[SCENE_RECORD + HOTSPOT_METHOD_SLOT / WORD_SIZE] = scene->java.park.address;
	scene->stack[SCENE_RECORD + hotspot_bytecode_slot(scene->image.layout.release) /
					    WORD_SIZE] = scene->java.park.bytecodes;
}

/* Shop.main returns to the barrier. In the chunk, Continuation.enter has called the compiled code.
 */
static inline void scene_resume(struct scene *scene)
{
	struct sample_section *section = (void *)(scene->stack + SCENE_STACK_WORDS);
	uint64_t *words = scene->chunks = (void *)section->bytes, *record = words + 17;
	int bytecode = hotspot_interpreter.bytecode_slot / WORD_SIZE;

	*section = (struct sample_section){ HOTSPOT_CHUNKS, SCENE_CHUNK_WORDS * WORD_SIZE };
	scene->sample->data_size += sizeof(*section) + section->size;
	scene->stack[SCENE_RECORD + 1] += 8;
	words[0] = section->size - WORD_SIZE;
	words[2] = scene->image.compiled + IMAGE_BLOB_CODE + IMAGE_INLINED_END;
	words[5] = (uint64_t)(record - &words[5]);
	words[6] = scene->stack[3];
	record[HOTSPOT_METHOD_SLOT / WORD_SIZE] = scene->java.enter.address;
	record[bytecode] = scene->java.enter.bytecodes;
	record[bytecode + 1] = 2; /* its locals, which end the chunk */
}

/* The JVM has not been looked at yet. */
static inline struct scene *scene_prepare(unsigned release, struct vm_options options)
{
	struct scene *scene = alloc_one(struct scene);

	vm_scene_init(&scene->base, &runtime_hotspot, options, NAMES_TIDY);
	vm_scene_map(&scene->base, IMAGE_START, IMAGE_CODE_SIZE, false);
	image_init(&scene->image, CONTAINER_OF(scene->base.build, struct hotspot_build, shared),
		   release);
	java_image_init(&scene->java, &scene->image, SCENE_STACK, SCENE_STACK_WORDS * WORD_SIZE);
	image_add_tables(&scene->image);
	scene_add_sample(scene);
	return scene;
}

static inline struct scene *scene_create(unsigned release, struct vm_options options)
{
	struct scene *scene = scene_prepare(release, options);

	vm_scene_attach(&scene->base, image_read, &scene->image);
	/* The scene has no thread pointer to learn this from. */
	hotspot_process_of(scene->base.vm)->thread_slot = WORD_SIZE;
	return scene;
}

/* A time to come stands for a sample that is read as soon as it is taken. */
static inline struct resolved_sample scene_resolve(struct scene *scene, uint64_t time)
{
	scene->sample->time = time;
	return vm_scene_resolve(&scene->base, scene->sample);
}

/* Whether the sample that was last resolved has the lock, by what is in the image now. */
static inline bool scene_holds(struct scene *scene, const struct vm_lock *lock)
{
	struct vm_lock_owner owner = { lock };

	image_read(&scene->image, lock->owner, owner.words, sizeof(owner.words));
	return hotspot_holds_lock(scene->base.vm, scene->sample, &owner);
}

static inline void scene_destroy(struct scene *scene)
{
	vm_scene_deinit(&scene->base);
	free(scene->sample);
	free(scene);
}
