/* The V8 reader, on a made-up heap. tests/runtimes/v8/test_v8.py checks the layouts against real
 * ones. */
#include "base/cleanup.h"
#include "runtimes/v8/strings.h"
#include "scene.h"
#include "unit/unit.h"

#define GENERATED ((struct vm_options){ .with_lines = true, .without_source_maps = true })

/* From the root, each as "NAME@LINE". The caller frees it. */
static char *describe(struct scene *scene)
{
	struct resolved_sample sample = scene_resolve(scene);
	const struct profile *names = &sample.names->entries;
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	for (size_t i = 0; i < sample.depth; i++) {
		const struct frame *frame = profile_frame(names, sample.frames[i]);

		if (frame_kind_is_code(frame->kind) || frame->kind == FRAME_INLINED)
			fprintf(out, ";%s@%u", profile_name(names, frame->function), frame->number);
	}
	fclose(out);
	return text;
}

static void assert_has(struct scene *scene, const char *part)
{
	AUTO_FREE char *stack = describe(scene);

	if (!strstr(stack, part))
		fail_msg("%s lacks %s", stack, part);
}

TEST(each_version_has_frames_of_each_kind)
{
	const struct v8_layout *version;

	for (size_t i = 0; (version = v8_layout_of_version(i)); i++) {
		struct scene *scene = scene_create(version, GENERATED);

		assert_has(scene, ";main a.js:1 [interpreted]@2;base a.js:2 [baseline]@3"
				  ";fast a.js:3 [turbofan]@3;t𝒳é a.js:4 [inlined]@5"
				  ";spin [liftoff]@0;Builtin:Exec@0;RegExp@0");
		literals_add_text(&scene->resolver.literals, "/a+/", strlen("/a+/"));
		assert_has(scene, "a+");
		scene_destroy(scene);
	}
}

TEST(a_source_map_gives_names_and_lines)
{
	struct scene *scene =
		scene_create(v8_layout_of_version(0), (struct vm_options){ .with_lines = true });

	assert_has(scene, ";whole a.ts:11 [interpreted]@12;base a.ts:12 [baseline]@13");
	assert_true(scene->context.source_map_bytes > 0);
	scene_destroy(scene);
}

TEST(a_function_that_has_been_replaced_since_the_sample_is_unnamed)
{
	struct scene *scene = scene_create(v8_layout_of_version(3), GENERATED);
	int unique = scene->heap.layout.shared_script + V8_UNIQUE_AFTER_SCRIPT;

	put_int(&scene->heap, scene->shared[FAST], unique, 8);
	put_int(&scene->heap, scene->shared[MAIN], unique, 9);
	assert_has(scene, ";Builtin:Interpret@0;base a.js:2 [baseline]@3;[unknown]@0;spin");
	scene_destroy(scene);
}

TEST(code_that_another_function_has_taken_over_gives_no_inlined_frames)
{
	struct scene *scene = scene_create(v8_layout_of_version(3), GENERATED);

	assert_has(scene, "[inlined]");
	scene->frames[0].identity = scene->frames[2].identity;
	assert_has(scene, "[baseline]@3;main a.js:1@0;[inlined code]@0;spin");
	scene_destroy(scene);
}

TEST(a_dead_function_whose_script_has_been_replaced_is_unnamed)
{
	struct scene *scene = scene_create(v8_layout_of_version(3), GENERATED);

	put_word(&scene->heap, scene->script, V8_SCRIPT_FUNCTIONS,
		 add_pointers(&scene->heap, (uint64_t[FUNCTIONS]){ 0 }, FUNCTIONS));
	assert_has(scene, ";Builtin:Interpret@0;[unknown]@0;[unknown]@0;spin");
	scene_destroy(scene);
}

TEST(a_dead_script_names_nothing_although_its_bytes_are_intact)
{
	const uint64_t cleared = 3;
	struct scene *scene = scene_create(v8_layout_of_version(1), GENERATED);
	struct v8_process *v8 = CONTAINER_OF(scene->vm, struct v8_process, vm);

	assert_has(scene, "main a.js");
	v8_codes_clear(&v8->codes);
	v8_functions_clear(&v8->functions);
	put_word(&scene->heap, scene->script_list, 24, cleared);
	assert_has(scene, ";Builtin:Interpret@0;[unknown]@0;[unknown]@0;spin");
	scene_destroy(scene);
}

TEST(dead_code_does_not_borrow_the_tables_of_other_code)
{
	struct scene *scene = scene_create(v8_layout_of_version(3), GENERATED);

	put_word(&scene->heap, scene->literals, V8_ARRAY_DATA + 8, scene->shared[BASE] | 2);
	assert_has(scene, ";fast a.js:3@0;[inlined code]@0;spin");
	scene_destroy(scene);

	scene = scene_create(v8_layout_of_version(3), GENERATED);
	put_word(&scene->heap, scene->optimised, scene->heap.layout.code_positions,
		 add_positions(&scene->heap, pack_position(13, -1), 8, pack_position(33, 0)));
	assert_has(scene, ";fast a.js:3 [turbofan]@0;[inlined code]@0;spin");
	scene_destroy(scene);
}

TEST(optimised_code_that_is_read_long_after_its_sample_gives_no_inlined_frames)
{
	struct scene *scene = scene_create(v8_layout_of_version(3), GENERATED);

	scene->sample->time = clock_now(&scene->clock) - SECOND;
	assert_has(scene, "[baseline]@3;fast a.js:3@0;[inlined code]@0;spin");
	scene->sample->time = clock_now(&scene->clock);
	assert_has(scene, "[inlined]@5");
	scene_destroy(scene);
}

TEST(maglevs_code_without_positions_has_them_only_at_its_calls)
{
	struct scene *scene = scene_create(v8_layout_of_version(3), GENERATED);

	scene_use_maglev(scene, 16);
	assert_has(scene, ";fast a.js:3 [maglev]@3;t𝒳é a.js:4 [inlined]@5;spin");
	scene_destroy(scene);

	scene = scene_create(v8_layout_of_version(3), GENERATED);
	scene_use_maglev(scene, 12);
	assert_has(scene, ";fast a.js:3 [maglev]@0;[inlined code]@0;spin");
	scene_destroy(scene);
}

TEST(no_frame_is_written_beyond_the_room_for_it)
{
	struct scene *scene = scene_create(v8_layout_of_version(3), GENERATED);
	AUTO_FREE struct vm_frame *frames = alloc_one(struct vm_frame);
	struct vm_expansion out = { .frames = frames, .room = 1 };

	scene_resolve(scene);
	assert_true(v8_expand(scene->vm, &scene->resolver.physical.frames.items[3], &out));
	assert_int_equal(out.count, 1);
	assert_true(out.is_cut);
	scene_destroy(scene);
}

TEST(a_function_that_bpf_did_not_capture_must_own_its_frames_code)
{
	struct scene *scene = scene_create(v8_layout_of_version(1), GENERATED);
	const int function = SCENE_FRAME_WORDS - 4;
	uint64_t main_function = scene->stack[5][function],
		 fast_function = scene->stack[3][function];

	scene_drop_capture(scene);
	scene->stack[3][function] = scene->stack[5][function] = scene->stack[4][function];
	assert_has(scene, ";Builtin:Interpret@0;base a.js:2 [baseline]@3;[unknown]@0;spin");
	scene->stack[5][function] = main_function;
	scene->stack[3][function] = fast_function;
	assert_has(scene,
		   ";main a.js:1 [interpreted]@2;base a.js:2 [baseline]@3;fast a.js:3 [turbofan]");

	/* Its code is still there, and so needs no function in the frame any more. */
	scene->stack[3][function] = 0;
	assert_has(scene, ";fast a.js:3 [turbofan]");
	scene_destroy(scene);
}

TEST(a_process_gives_up_its_caches_when_all_hold_too_much)
{
	struct scene *scene = scene_create(v8_layout_of_version(0), GENERATED);
	const struct v8_process *v8 = CONTAINER_OF(scene->vm, struct v8_process, vm);

	scene_resolve(scene);
	scene_resolve(scene);

	uint64_t serials = v8->functions.serials;

	scene->context.bytes += VM_BYTES_MAX;
	scene_resolve(scene);
	assert_int_equal(v8->functions.serials, serials);
	scene->context.attached = VM_BYTES_MAX;
	assert_has(scene, "[inlined]");
	assert_true(v8->functions.serials > serials);
	scene_destroy(scene);
}

TEST(a_string_that_contains_itself_uses_up_a_bounded_allowance)
{
	AUTO_FREE struct fake_heap *fake = alloc_one(struct fake_heap);
	struct v8_heap heap = { .memory = { .read = read_fake_heap, .source = fake },
				.layout = &fake->layout };

	fake_heap_init(fake, v8_layout_of_version(0));

	uint64_t string = add_text(fake, "a");

	for (int i = 1; i < 24; i++)
		string = add_indirect_string(fake, JOINED_STRING, 1 << i, string, string);
	vm_memory_renew(&heap.memory);
	assert_null(v8_string_copy(&heap, string, SIZE_MAX));
	assert_int_equal(heap.memory.allowance, 0);

	put_word(fake, string, 16, string);
	heap.memory.allowance = SIZE_MAX;
	assert_null(v8_string_copy(&heap, string, 10));
}

RUN(T(each_version_has_frames_of_each_kind), T(a_source_map_gives_names_and_lines),
    T(a_function_that_has_been_replaced_since_the_sample_is_unnamed),
    T(code_that_another_function_has_taken_over_gives_no_inlined_frames),
    T(a_dead_function_whose_script_has_been_replaced_is_unnamed),
    T(a_dead_script_names_nothing_although_its_bytes_are_intact),
    T(dead_code_does_not_borrow_the_tables_of_other_code),
    T(optimised_code_that_is_read_long_after_its_sample_gives_no_inlined_frames),
    T(maglevs_code_without_positions_has_them_only_at_its_calls),
    T(no_frame_is_written_beyond_the_room_for_it),
    T(a_function_that_bpf_did_not_capture_must_own_its_frames_code),
    T(a_process_gives_up_its_caches_when_all_hold_too_much),
    T(a_string_that_contains_itself_uses_up_a_bounded_allowance))
