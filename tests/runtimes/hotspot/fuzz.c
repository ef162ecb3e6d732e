/*
 * The HotSpot reader, on a JVM whose memory is corrupt and keeps changing.
 *
 * The input is a release and options, and then steps. Each damages the JVM's objects, its tables,
 * the stack or a register, or else resolves the sample.
 */
#include "fuzz/fuzz.h"
#include "annotate/annotator.h"
#include "record/profile_sink.h"
#include "scene.h"

#define MOST_SAMPLES 8

/* Most words must point somewhere, or no read would get far. */
static uint64_t take_word(struct cursor *input)
{
	uint16_t word = cursor_u16(input);
	const uint64_t values[] = { IMAGE_START + word % (8 * KIB), SCENE_STACK + word % 512,
				    word % KIB, -(uint64_t)(word % KIB) };

	return values[word >> 14];
}

static void damage(struct scene *scene, uint8_t kind, struct cursor *input)
{
	struct image *image = &scene->image;
	uint64_t end = kind & 8 ? image->top : image->objects_end;
	uint16_t place = cursor_u16(input);
	uint64_t address = IMAGE_START + place % (end - IMAGE_START);
	size_t size = 1 + kind / 16;

	switch (kind % 8) {
	case 1:
		if (scene->chunks && kind & 8)
			scene->chunks[place % SCENE_CHUNK_WORDS] = take_word(input);
		else
			scene->stack[place % SCENE_STACK_WORDS] = take_word(input);
		break;
	case 2:
		scene->sample->registers[place % REGISTER_COUNT] = take_word(input);
		break;
	case 3:
		scene->sample->registers[REG_PC] = IMAGE_START + place % IMAGE_CODE_SIZE;
		break;
	case 4:
	case 5:
		image_put(image, address - address % WORD_SIZE, take_word(input), WORD_SIZE);
		break;
	default:
		size = MIN(size, cursor_left(input));
		if (size)
			image_copy(image, address, cursor_take(input, size), size);
	}
}

static void ask_about_lock(struct scene *scene)
{
	struct vm_lock lock = { 0 };

	if (!hotspot_find_lock(scene->base.vm, scene->sample, 0, &lock))
		return;
	hotspot_follow_lock(scene->base.vm, &lock);
	scene_holds(scene, &lock);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	unsigned release = SCENE_OLDEST + cursor_u8(&input) % SCENE_RELEASES;
	uint8_t flags = cursor_u8(&input);
	struct scene *scene = scene_create(release, (struct vm_options){ .with_lines = flags & 1,
									 .with_code = flags & 2,
									 .with_tasks = flags & 8 });
	CLEANUP(profile_sink_deinit) struct profile_sink stacks;
	CLEANUP(annotator_deinit) struct annotator annotator;
	struct profile *profile = &scene->base.profile;

	/* Its positions are then those of safepoints, so its code is read too. */
	if (flags & 4)
		image_put(&scene->image, scene->image.safepoints, 2, 4);
	if (flags & 16)
		scene_park(scene);
	if (flags & 32)
		scene_resume(scene);
	profile_sink_init(&stacks, profile);
	annotator_init(&annotator, profile, &scene->base.resolver.naming, NULL);
	for (unsigned samples = 0; samples < MOST_SAMPLES && !input.failed;) {
		uint8_t kind = cursor_u8(&input);

		if (kind % 8) {
			damage(scene, kind, &input);
			continue;
		}

		/* Nothing may then point into what the reader had. */
		scene->base.vm->wants_clearing = kind & 16;

		struct resolved_sample resolved =
			scene_resolve(scene, kind & 8 ? 1 : clock_now(&scene->base.clock) + SECOND);

		CHECK(resolved.depth <= VM_SCENE_DEPTH + VM_FRAMES_MAX + 2);
		ask_about_lock(scene);
		stacks.sink.add(&stacks.sink, &resolved);
		if (flags & 2)
			annotator.sink.add(&annotator.sink, &resolved);
		samples++;
	}
	annotator_finish(&annotator);
	if (flags == 0xf3)
		check_text_formats(profile);
	scene_destroy(scene);
	return 0;
}
