/* A made-up PHP process and one sample of it, for the unit tests and the fuzzer. */
#pragma once

#include "runtimes/php/process.h"
#include "unit/vm_scene.h"

#define SCENE_MOST_FRAMES 16
#define SCENE_STACK 0x70000
#define SCENE_HEAP 0x80000
#define SCENE_HEAP_SIZE (16 * KIB)
#define SCENE_SECTION_SIZE (32 * KIB)
/* Three mappings lie side by side, and the last is shared. */
#define SCENE_CODE 0x10000
#define SCENE_MAPPING_SIZE 0x1000
#define SCENE_KINDS "nic"

extern const struct runtime runtime_php;

struct scene {
	struct vm_scene base;
	struct php_build *build;
	struct sample *sample;
	struct sample_section *stack;
	struct sample_section *calls;
	uint8_t heap[SCENE_HEAP_SIZE];
};

static inline size_t read_scene_heap(void *source, uint64_t address, void *out, size_t size)
{
	const struct scene *scene = source;

	return vm_scene_read(scene->heap, SCENE_HEAP_SIZE, SCENE_HEAP, address, out, size);
}

static inline uint64_t scene_pc(char kind, size_t depth)
{
	return SCENE_CODE +
	       (uint64_t)(strchr(SCENE_KINDS, kind) - SCENE_KINDS) * SCENE_MAPPING_SIZE +
	       16 * (depth + 1);
}

/*
 * `kinds` has a letter for each physical frame, from the leaf: native, interpreter or compiled.
 * After a final `?` the stack cannot be unwound.
 */
static inline void scene_set_stack(struct scene *scene, const char *kinds)
{
	size_t depth = strcspn(kinds, "?");
	uint64_t(*records)[2] = (void *)scene->stack->bytes;

	for (size_t i = 0; i + 1 < depth; i++) {
		records[i][0] = SCENE_STACK + (i + 1) * sizeof(*records);
		records[i][1] = scene_pc(kinds[i + 1], i + 1);
	}
	scene->sample->registers[REG_PC] = scene_pc(kinds[0], 0);
	scene->sample->registers[REG_SP] = scene->sample->registers[REG_FP] = SCENE_STACK;
	scene->sample->stack_base = SCENE_STACK + (kinds[depth] ? MIB : depth * sizeof(*records));
}

/* Returns their offset in the section, or 0 if it is full. */
static inline uint32_t scene_append(struct scene *scene, const void *bytes, size_t size)
{
	uint32_t offset = scene->calls->size, padded = (uint32_t)(size + 7) & ~7U;

	if (padded > SCENE_SECTION_SIZE - offset)
		return 0;
	memcpy(scene->calls->bytes + offset, bytes, size);
	scene->calls->size += padded;
	scene->sample->data_size += padded;
	return offset;
}

static inline uint32_t scene_append_text(struct scene *scene, const char *text)
{
	return *text ? scene_append(scene, text, strlen(text) + 1) : 0;
}

/* Adds the next call from the leaf, as BPF would. `absent` is optional. */
static inline void scene_add_call(struct scene *scene, struct php_frame frame,
				  const struct php_description *function,
				  const struct php_absent *absent)
{
	uint32_t start = scene->calls->size;

	if (sizeof(frame) > SCENE_SECTION_SIZE - start)
		return;
	scene_append(scene, &frame, sizeof(frame));
	frame.name = scene_append_text(scene, function->name);
	frame.class_name = scene_append_text(scene, function->class_name);
	frame.file = scene_append_text(scene, function->file);
	frame.first_line = function->first_line;
	frame.last_line = function->last_line;
	if (absent) {
		frame.flags |= PHP_FRAME_ABSENT;
		scene_append(scene, absent, sizeof(*absent));
	}
	frame.size = scene->calls->size - start;
	memcpy(scene->calls->bytes + start, &frame, sizeof(frame));
}

static inline void scene_add_sample(struct scene *scene)
{
	const uint32_t stack_size = SCENE_MOST_FRAMES * FRAME_RECORD_SIZE;
	const uint32_t size = stack_size + 2 * sizeof(struct sample_section);

	scene->sample = alloc_zeroed(1, sizeof(struct sample) + size + SCENE_SECTION_SIZE);
	*scene->sample = (struct sample){
		.time = 1, .weight = 1, .flags = SAMPLE_HAS_USER, .data_size = size
	};
	scene->stack = (void *)scene->sample->data;
	*scene->stack = (struct sample_section){ SECTION_STACK, stack_size, SCENE_STACK };
	scene->calls = (void *)(scene->stack->bytes + stack_size);
	scene->calls->tag = PHP_FRAMES;
}

static inline struct scene *scene_create(const struct php_layout *layout, struct vm_options options)
{
	struct scene *scene = alloc_one(struct scene);

	scene_add_sample(scene);
	vm_scene_init(&scene->base, &runtime_php, options, NAMES_TIDY);
	for (uint64_t i = 0; i < strlen(SCENE_KINDS); i++)
		vm_scene_map(&scene->base, SCENE_CODE + i * SCENE_MAPPING_SIZE, SCENE_MAPPING_SIZE,
			     SCENE_KINDS[i] == 'c');
	scene->build = CONTAINER_OF(scene->base.build, struct php_build, shared);
	scene->build->layout = layout;
	scene->build->interpreter = SCENE_CODE + SCENE_MAPPING_SIZE;
	scene->build->interpreter_size = SCENE_MAPPING_SIZE;
	vm_scene_attach(&scene->base, read_scene_heap, scene);
	return scene;
}

static inline struct resolved_sample scene_resolve(struct scene *scene)
{
	return vm_scene_resolve(&scene->base, scene->sample);
}

static inline void scene_destroy(struct scene *scene)
{
	vm_scene_deinit(&scene->base);
	free(scene->sample);
	free(scene);
}
