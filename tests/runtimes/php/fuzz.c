/*
 * The PHP reader, on a hostile heap.
 *
 * The input is a version, options and the kinds of the physical frames, and then the calls that BPF
 * captured. All of it is the heap as well, for what BPF could not read.
 */
#include "fuzz/fuzz.h"
#include "annotate/annotator.h"
#include "record/profile_sink.h"
#include "scene.h"

#define VERSIONS 5

static void add_stack(struct scene *scene, struct cursor *input)
{
	char kinds[SCENE_MOST_FRAMES + 1] = "";
	uint8_t shape = cursor_u8(input);
	size_t depth = 1 + shape % (SCENE_MOST_FRAMES - 1);

	for (size_t i = 0; i < depth; i++)
		kinds[i] = SCENE_KINDS[cursor_u8(input) % strlen(SCENE_KINDS)];
	kinds[depth] = shape & 0x40 ? '?' : '\0';
	scene_set_stack(scene, kinds);
	if (shape & 0x80)
		scene->sample->stack_base = 0;
}

static uint64_t take_address(struct cursor *input)
{
	uint16_t number = cursor_u16(input);

	return number & 0x8000 ? SCENE_HEAP + number % (SCENE_HEAP_SIZE + KIB) : 0;
}

static void add_call(struct scene *scene, struct cursor *input)
{
	struct php_frame frame = { .flags = cursor_u8(input) };
	struct php_description function;
	struct php_absent absent;

	frame.line = cursor_u8(input);
	function.first_line = (uint32_t)cursor_signed(input, 1);
	function.last_line = function.first_line + (uint32_t)cursor_signed(input, 1);
	function.name = cursor_string(input);
	function.class_name = cursor_string(input);
	function.file = cursor_string(input);
	if (!(frame.flags & PHP_FRAME_ABSENT)) {
		scene_add_call(scene, frame, &function, NULL);
		return;
	}
	absent.function = take_address(input);
	absent.name = take_address(input);
	absent.scope = take_address(input);
	absent.class_name = take_address(input);
	absent.file = take_address(input);
	absent.opline = take_address(input);
	scene_add_call(scene, frame, &function, &absent);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	const struct php_layout *version = php_layout_of_version(cursor_u8(&input) % VERSIONS);
	uint8_t flags = cursor_u8(&input);
	struct scene *scene = scene_create(
		version, (struct vm_options){ .with_lines = flags & 1, .with_code = flags & 2 });
	CLEANUP(profile_sink_deinit) struct profile_sink stacks;
	CLEANUP(annotator_deinit) struct annotator annotator;
	struct profile *profile = &scene->base.profile;

	memcpy(scene->heap, data, MIN(size, SCENE_HEAP_SIZE));
	add_stack(scene, &input);
	while (cursor_left(&input))
		add_call(scene, &input);
	profile_sink_init(&stacks, profile);
	annotator_init(&annotator, profile, &scene->base.resolver.naming, NULL);

	struct resolved_sample resolved = scene_resolve(scene);

	CHECK(resolved.depth <= VM_SCENE_DEPTH + VM_FRAMES_MAX + 2);
	stacks.sink.add(&stacks.sink, &resolved);
	if (flags & 2)
		annotator.sink.add(&annotator.sink, &resolved);
	annotator_finish(&annotator);
	if (flags == 0xf3)
		check_text_formats(profile);
	scene_destroy(scene);
	return 0;
}
