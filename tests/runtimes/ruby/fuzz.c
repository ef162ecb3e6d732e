/*
 * Ruby's capture and its reader, on a hostile heap.
 *
 * The input is a version, options, the kinds of the physical frames and those of the calls. The
 * rest is changes to the heap that those make, some before the sample and some after it.
 */
#include "fuzz/fuzz.h"
#include "scene.h"

#define MOST_CALLS 8

static void add_calls(struct scene *scene, struct cursor *input)
{
	static const uint64_t kinds[] = { RUBY_ENV_METHOD, RUBY_ENV_C_METHOD, RUBY_ENV_BLOCK,
					  RUBY_ENV_EVAL };
	uint64_t cart = scene_class(scene, scene_string(scene, "Shop::Cart"), false);
	uint64_t singleton = scene_class(scene, cart, true);

	for (int left = cursor_u8(input) % MOST_CALLS; left >= 0; left--) {
		uint8_t call = cursor_u8(input);

		scene_call(scene, call & 0x80 ? singleton : cart, "block in a",
			   kinds[call % 4] | (call & (RUBY_ENV_FINISHES | RUBY_ENV_IS_METHOD)));
	}
}

/* Returns whether more are to come before the sample. */
static bool change_word(struct scene *scene, struct cursor *input)
{
	/* The symbols' array comes first, and is nearly all zeros. */
	const uint64_t start = scene->symbols + 2 * 512 * WORD_SIZE, size = scene->used - start;
	uint8_t how = cursor_u8(input);
	uint64_t *word = scene_at(scene, start + cursor_u16(input) * (uint64_t)WORD_SIZE % size);
	uint64_t value = cursor_u16(input);

	if (how & 1)
		*word = start + value * WORD_SIZE % size;
	else
		*word ^= value << (how >> 1 & 3) * 16;
	return cursor_left(input) && !(how & 0x80);
}

static void note_line(const struct vm_line *line, void *size)
{
	CHECK(line->offset < *(uint32_t *)size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const int versions[][2] = { { 3, 1 }, { 3, 2 }, { 3, 3 }, { 3, 4 }, { 4, 0 } };
	struct cursor input = cursor_over(data, size);
	const int *version = versions[cursor_u8(&input) % ARRAY_SIZE(versions)];
	uint8_t shape = cursor_u8(&input);
	struct scene *scene = scene_create(version[0], version[1],
					   (struct vm_options){ .with_lines = shape & 0x80 });
	char kinds[SCENE_MOST_FRAMES + 1] = "";
	size_t depth = 1 + shape % (SCENE_MOST_FRAMES - 1);

	for (size_t i = 0; i < depth; i++)
		kinds[i] = SCENE_KINDS[cursor_u8(&input) % strlen(SCENE_KINDS)];
	kinds[depth] = shape & 0x40 ? '?' : '\0';
	add_calls(scene, &input);
	scene_await_gvl(scene);
	while (change_word(scene, &input))
		continue;
	scene_capture(scene);
	while (cursor_left(&input))
		change_word(scene, &input);
	scene_expand(scene, kinds);

	struct vm_lock lock = { 0 };

	CHECK(!ruby_find_lock(scene->base.vm, scene->sample, 0, &lock) || lock.is_global);
	for (size_t i = 0; i < scene->base.depth; i++) {
		const struct vm_frame *frame = &scene->base.frames[i];

		CHECK(!frame->function || strlen(frame->function->name) < 16 * KIB);
		if (frame->code)
			vm_list_lines(scene->base.vm, frame->code, note_line, &frame->code->size);
	}
	scene_destroy(scene);
	return 0;
}
