/* The HotSpot reader, on a made-up JVM: the moments and the faults that a real one seldom has. */
#include "checks.h"

TEST(each_release_has_inlined_and_interpreted_lines)
{
	for (unsigned i = 0; i < SCENE_RELEASES; i++) {
		struct scene *scene =
			scene_create(SCENE_OLDEST + i, (struct vm_options){ .with_lines = true });

		assert_stack(scene, promptly(scene),
			     "a.Shop.inner:6 a.Shop.outer:4 a.Shop.main:2 call_stub ");
		scene->sample->registers[REG_PC] += IMAGE_INLINED_END;
		assert_stack(scene, promptly(scene), "a.Shop.outer:4 a.Shop.main:2 call_stub ");
		scene_destroy(scene);
	}
}

TEST(a_frame_that_awaits_deoptimisation_keeps_its_position)
{
	for (unsigned i = 0; i < SCENE_RELEASES; i++) {
		struct scene *scene = create(SCENE_OLDEST + i);
		uint64_t code = scene->image.compiled + IMAGE_BLOB_CODE;

		scene->sample->registers[REG_PC] = code + 60;
		memmove(&scene->stack[6], &scene->stack[2], 2 * WORD_SIZE);
		scene->stack[3] = code + 100;
		scene->stack[4] = code + IMAGE_INLINED_END;
		assert_stack(scene, promptly(scene), "a.Shop.outer " WHOLE);
		scene_destroy(scene);
	}
}

TEST(a_stack_ends_at_the_return_barrier)
{
	struct scene *scene = create(21);

	scene->stack[3] = scene->image.stubs + IMAGE_BLOB_CODE + 48;
	assert_stack(scene, promptly(scene), "a.Shop.inner a.Shop.outer ");
	scene_destroy(scene);
}

/* Makes the scene's two positions those of safepoints: Shop.inner's at 40, and Shop.outer's at 80.
 */
static void assert_between_safepoints(const char *code, size_t size, const char *expected)
{
	struct scene *scene = create(21);
	uint64_t start = scene->image.compiled + IMAGE_BLOB_CODE;

	image_put(&scene->image, scene->image.safepoints, 2, 4);
	image_copy(&scene->image, start + IMAGE_INLINED_END, code, size);
	scene->sample->registers[REG_PC] = start + 20;
	assert_stack(scene, promptly(scene), expected);
	scene_destroy(scene);
}

#define POLL "\x85\x00" /* test [rax], eax */

TEST(code_that_only_leads_to_an_inlined_method_is_not_in_it)
{
	assert_between_safepoints(POLL, 2, "[inlined code] a.Shop.outer a.Shop.main call_stub ");
}

TEST(a_loop_is_in_the_method_that_has_its_poll)
{
	assert_between_safepoints(POLL "\x75\xe4", 4, WHOLE); /* jne to 16 */
}

TEST(a_loop_around_that_loop_is_not)
{
	assert_between_safepoints(POLL "\x75\xf2\x75\xe2", 6, /* jne to 30; jne to 16 */
				  "[inlined code] a.Shop.outer a.Shop.main call_stub ");
}

TEST(the_top_tier_is_called_after_its_compiler)
{
	for (int uses_graal = 0; uses_graal < 2; uses_graal++) {
		struct scene *scene = create(21);

		image_put(&scene->image, scene->image.uses_graal, (uint64_t)uses_graal, 1);

		struct resolved_sample sample = scene_resolve(scene, promptly(scene));

		assert_string_equal(
			profile_name(&scene->base.profile, sample.functions[1].call.tier),
			uses_graal ? "Graal" : "C2");
		scene_destroy(scene);
	}
}

/* The compiled code calls itself, from where Shop.inner is inlined, with frames of that size. */
static void recurse(struct scene *scene, size_t words, const uint64_t record[2])
{
	struct image *image = &scene->image;

	image_put(image, image->compiled + image->layout.blob_frame_size, words, 4);
	scene->sample->registers[REG_PC] = image->compiled + IMAGE_BLOB_CODE + 60;
	scene->stack[words - 1] = image->compiled + IMAGE_BLOB_CODE + IMAGE_INLINED_END;
	memcpy(&scene->stack[2 * words - 2], record, FRAME_RECORD_SIZE);
}

TEST(a_return_address_in_new_code_has_its_own_calls_and_frame_size)
{
	struct scene *scene = create(21);
	const uint64_t record[] = { scene->stack[2], scene->stack[3] };

	recurse(scene, 4, record);
	for (int i = 0; i < 2; i++)
		assert_stack_after(scene, 5 * MILLISECOND, "a.Shop.outer " WHOLE);
	count_one(scene, scene->image.collectors[1]);
	replace_code(&scene->image);
	/* The old frame's size would still lead to a caller, but to the call stub. */
	recurse(scene, 3, record);
	scene->stack[6] = scene->stack[SCENE_RECORD + 1];
	assert_stack_after(scene, 5 * MILLISECOND, "a.Shop.main " REPLACED);
	scene_destroy(scene);
}

TEST(nothing_points_into_a_cache_that_was_emptied)
{
	struct scene *scene = create(21);

	recurse(scene, 4, (const uint64_t[]){ scene->stack[2], scene->stack[3] });
	for (int i = 0; i < 3; i++) {
		scene->base.vm->wants_clearing = i == 2;
		assert_stack_after(scene, 5 * MILLISECOND, "a.Shop.outer " WHOLE);
	}
	assert_int_equal(scene->base.context.clearings, 1);
	scene_destroy(scene);
}

/* Such an entry outlives the process, whose tables may say that its code cache is anywhere. */
TEST(no_code_is_left_in_the_entry_of_a_file)
{
	struct scene *scene = create(21);
	struct rule_source *rules = scene->base.process->rule_source;
	uint64_t pc = scene->image.compiled + IMAGE_BLOB_CODE + IMAGE_INLINED_END;
	struct cached_frame entry = { 0 };
	struct frame_cache cache = { 0 };
	struct cached_pc where = { .cache = &cache,
				   .entry = &entry,
				   .address = pc - 1,
				   .is_return = true,
				   .is_in_module = true };

	assert_int_equal(rules->is_caller(rules, pc, &where, NULL, NULL), ANSWER_NO);
	assert_null(entry.code);
	scene_destroy(scene);
}

/* Stored profiles, and those that the agent names, know a method by its name alone. */
TEST(a_method_has_a_path_that_its_name_does_not_show)
{
	struct scene *scene = create(21);
	struct profile *profile = &scene->base.profile;
	struct call call = scene_resolve(scene, promptly(scene)).functions->call;
	struct function_identity function = profile_function(profile, call_function(profile, call));

	assert_string_equal(function.name, "a.Shop.inner");
	assert_string_equal(function.start.path, "a/Shop.java");
	scene_destroy(scene);
}

TEST(a_character_of_two_surrogates_is_one_in_a_name)
{
	struct scene *scene = create(21);
	struct image *image = &scene->image;

	image_put(image, image->class, image_add_symbol(image, "\xed\xa0\x81\xed\xb0\x80"),
		  WORD_SIZE);
	assert_stack_after(scene, 0,
			   "\U00010400.inner \U00010400.outer \U00010400.main call_stub ");
	scene_destroy(scene);
}

/* The agent is loaded into releases whose memory is not read, and needs their flags. */
TEST(flags_are_read_whatever_the_release_and_whatever_else_is_missing)
{
	struct scene *scene = create(21);
	struct image *image = &scene->image;
	struct hotspot_jvm jvm = { .memory = &scene->base.vm->memory };
	bool value;

	image_put(image, image->layout.call_stub_return, 0, WORD_SIZE);
	hotspot_layout_survey(&jvm.layout, jvm.memory, image->build->exports);
	for (int is_on = 0; is_on < 2; is_on++) {
		image_put(image, image->uses_graal, (uint64_t)is_on, 1);
		assert_true(hotspot_read_flag(&jvm, "UseJVMCICompiler", &value));
		assert_int_equal(value, is_on);
	}
	assert_false(hotspot_read_flag(&jvm, "UseJVMCI", &value));
	scene_destroy(scene);
}

TEST(a_stub_has_one_name_in_every_release)
{
	char names[][32] = { "call_stub", "Stub Generator call_stub_stub",
			     "call_stub_stub (stub gen)" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		hotspot_shorten_stub_name(names[i]);
		assert_string_equal(names[i], "call_stub");
	}
}

RUN(T(a_stub_has_one_name_in_every_release), T(each_release_has_inlined_and_interpreted_lines),
    T(a_frame_that_awaits_deoptimisation_keeps_its_position), T(a_stack_ends_at_the_return_barrier),
    T(code_that_only_leads_to_an_inlined_method_is_not_in_it),
    T(a_loop_is_in_the_method_that_has_its_poll), T(a_loop_around_that_loop_is_not),
    T(the_top_tier_is_called_after_its_compiler),
    T(a_return_address_in_new_code_has_its_own_calls_and_frame_size),
    T(nothing_points_into_a_cache_that_was_emptied), T(no_code_is_left_in_the_entry_of_a_file),
    T(a_method_has_a_path_that_its_name_does_not_show),
    T(a_character_of_two_surrogates_is_one_in_a_name),
    T(flags_are_read_whatever_the_release_and_whatever_else_is_missing))
