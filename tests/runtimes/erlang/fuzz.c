/*
 * Erlang's capture and reader, on an emulator whose memory is corrupt and keeps changing.
 *
 * The input has options, and then for each of a few samples its place and what to overwrite first.
 * The rest is a name from a log.
 */
#include "fuzz/fuzz.h"
#include "annotate/annotator.h"
#include "record/profile_sink.h"
#include "runtimes/erlang/name.h"
#include "runtimes/erlang/scene.h"

#define SAMPLES 3

/* Most of the memory is unused, so a change is placed by the words that are not. */
static void corrupt(struct scene *scene, struct cursor *input)
{
	const uint64_t *words = (const void *)scene->memory;
	uint16_t used[sizeof(scene->memory) / WORD_SIZE], count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(used); i++)
		if (words[i] || !i)
			used[count++] = (uint16_t)(i * WORD_SIZE);
	for (unsigned changes = cursor_u8(input) % 8; changes; changes--) {
		size_t at = used[cursor_u8(input) % count];

		at = (at + cursor_u8(input) % 64) % sizeof(scene->memory);

		size_t size = cursor_u8(input) % 64;

		cursor_copy(input, scene->memory + at, MIN(size, sizeof(scene->memory) - at));
	}
}

static void parse_name(struct cursor input)
{
	AUTO_FREE char *raw = alloc_printf("'Elixir.%.*s", (int)cursor_left(&input), input.at);
	CLEANUP(name_deinit) struct name name = { 0 };

	CHECK(erlang_parse_logged_name(raw, &name) && name.function);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct erlang_release later = { 120, 96, .has_binary_atoms = true };
	struct cursor input = cursor_over(data, size);
	uint8_t flags = cursor_u8(&input);
	struct scene *scene =
		scene_create((struct vm_options){ .with_lines = flags & 1, .with_code = flags & 2 },
			     flags & 4 ? NAMES_RAW : NAMES_TIDY);
	struct vm_scene *shared = &scene->shared;
	struct profile_sink stacks;
	struct annotator annotator;

	corrupt(scene, &input);
	scene_attach(scene);
	if (flags & 64)
		erlang_process_of(shared->vm)->build->release = &later;
	PUT(scene, SCHEDULER + offsetof(struct erlang_scheduler, kind), flags >> 7, 0, 0, 0,
	    flags & 32);
	PUT(scene, PROCESS + 256, INNER);
	PUT(scene, PROCESS + 472, INNER - 24);
	profile_sink_init(&stacks, &shared->profile);
	annotator_init(&annotator, &shared->profile, &shared->resolver.naming, NULL);
	for (unsigned i = 0; i < SAMPLES; i++) {
		uint64_t pc = BASE + cursor_u16(&input) % (END - BASE);
		uint8_t depth = cursor_u8(&input);
		struct sample *sample = scene_capture(
			scene, pc, depth & 128 ? NATIVE_BASE - depth % 8 * 8 : TOP - depth % 8 * 8);

		corrupt(scene, &input);
		vm_observe(shared->vm, sample, flags & 16);

		struct resolved_sample resolved = vm_scene_resolve(shared, sample);

		CHECK(resolved.depth <= VM_SCENE_DEPTH + VM_FRAMES_MAX + 2);
		stacks.sink.add(&stacks.sink, &resolved);
		if (flags & 2)
			annotator.sink.add(&annotator.sink, &resolved);
		shared->vm->wants_clearing |= flags & 8;
	}
	annotator_finish(&annotator);
	if (flags == 3)
		check_text_formats(&shared->profile);
	annotator_deinit(&annotator);
	profile_sink_deinit(&stacks);
	scene_destroy(scene);
	parse_name(input);
	return 0;
}
