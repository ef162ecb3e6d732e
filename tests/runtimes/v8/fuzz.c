/*
 * The V8 reader, on a hostile heap.
 *
 * The input is a version and options, and then changes to a made-up heap and to a sample of it.
 * Some come between one sample and the next, as they do in a running process. A version with its
 * top bit set has tasks listed instead, and the changes are to its isolate too.
 */
#include "fuzz/fuzz.h"
#include "annotate/annotator.h"
#include "record/profile_sink.h"
#include "task_scene.h"

#define VERSIONS 7
#define MOST_SAMPLES 4

/* Returns whether a sample is due. */
static bool change(struct scene *scene, struct cursor *input)
{
	uint8_t kind = cursor_u8(input);
	uint16_t place = cursor_u16(input), number = cursor_u16(input);
	uint64_t address = HEAP_BASE + number % (scene->heap.used / 8) * 8;
	const uint64_t words[] = { address + 1,
				   address,
				   smi((int16_t)number),
				   number,
				   HEAP_BASE + number % (HEAP_SIZE + 2 * KIB),
				   scene_fp(number % 8) };
	uint8_t *const areas[] = { scene->heap.bytes, (uint8_t *)scene->stack,
				   (uint8_t *)scene->frames, (uint8_t *)scene->sample->registers };
	const size_t sizes[] = { scene->heap.used, SCENE_STACK_SIZE, SCENE_CAPTURE_SIZE,
				 sizeof(scene->sample->registers) };
	size_t area = kind & 8 ? kind >> 4 & 3 : 0, offset = place % sizes[area];

	if ((kind & 7) < ARRAY_SIZE(words))
		memcpy(areas[area] + offset / 8 * 8, &words[kind & 7], sizeof(*words));
	else
		areas[area][offset] = (uint8_t)number;
	return kind >= 0xe0;
}

/* Returns whether a look is due. */
static bool change_isolate(struct task_scene *scene, struct cursor *input)
{
	uint8_t kind = cursor_u8(input);
	uint16_t place = cursor_u16(input), number = cursor_u16(input);
	uint64_t *const areas[] = { (uint64_t *)&scene->isolate + place % 1040,
				    &scene->isolate.old[place % 512],
				    &scene->isolate.young[place % 512] };
	const uint64_t bases[] = { HEAP_BASE + 1, OUTSIDE_BASE, IN_ISOLATE(old),
				   IN_ISOLATE(young) };

	*areas[kind % 3] =
		kind & 4 ? smi((int16_t)number) : bases[kind >> 3 & 3] + number % 1040 * 8;
	return kind >= 0xe0;
}

static void list_tasks(const struct v8_layout *version, struct cursor input)
{
	struct task_scene *scene = task_scene_create(version);

	for (int looks = 0; looks < MOST_SAMPLES && (!looks || cursor_left(&input)); looks++) {
		while (cursor_left(&input) &&
		       !(cursor_u8(&input) & 1 ? change_isolate(scene, &input)
					       : change(scene->scene, &input)))
			continue;
		scene->tasks.calls.count = scene->tasks.all.count = 0;
		/* A look's own allowance would take seconds under the sanitizers. */
		scene->scene->base.vm->memory.allowance = 4 * MIB;
		v8_list_tasks(scene->scene->base.vm, &scene->tasks);
		CHECK(scene->tasks.calls.count <= VM_TASK_DEPTH * scene->tasks.all.count);
	}
	task_scene_destroy(scene);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	const struct v8_layout *version = v8_layout_of_version(cursor_u8(&input) % 128 % VERSIONS);

	if (size && *data >= 128) {
		list_tasks(version, input);
		return 0;
	}

	uint8_t flags = cursor_u8(&input);
	struct scene *scene = scene_create(version, (struct vm_options){
							    .with_lines = flags & 1,
							    .with_code = flags & 2,
							    .without_source_maps = flags & 4,
						    });
	struct profile_sink stacks;
	struct annotator annotator;
	struct profile *profile = &scene->base.profile;

	/* A full allowance takes a second under the sanitizers. */
	scene->base.vm->memory.allowance = 0;
	if (flags & 16 && version->has_maglev_deopts)
		scene_use_maglev(scene, 16);
	if (flags & 8)
		scene_drop_capture(scene);
	profile_sink_init(&stacks, profile);
	annotator_init(&annotator, profile, &scene->base.resolver.naming, NULL);
	do {
		while (cursor_left(&input) && !change(scene, &input))
			continue;
		/* The sample has waited, or the reader has just emptied its cache. */
		if (flags & 32)
			vm_observe(scene->base.vm, scene->sample, true);
		scene->base.vm->wants_clearing = flags & 64 && profile->samples == 2;

		struct resolved_sample resolved = scene_resolve(scene);

		CHECK(resolved.depth <= VM_SCENE_DEPTH + VM_FRAMES_MAX + 2);
		stacks.sink.add(&stacks.sink, &resolved);
		if (flags & 2)
			annotator.sink.add(&annotator.sink, &resolved);
	} while (cursor_left(&input) && profile->samples < MOST_SAMPLES);
	annotator_finish(&annotator);
	if (flags == 0xf3)
		check_text_formats(profile);
	annotator_deinit(&annotator);
	profile_sink_deinit(&stacks);
	scene_destroy(scene);
	return 0;
}
