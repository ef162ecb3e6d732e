/* The HotSpot reader, on a made-up JVM: the moments and the faults that a real one seldom has. */
#include <stdio.h>
#include <time.h>

#include "scene.h"
#include "unit/unit.h"

#define WHOLE "a.Shop.inner a.Shop.outer a.Shop.main call_stub "
#define REPLACED "a.Shop.main a.Shop.main a.Shop.main call_stub "
#define UNKNOWN_CODE "[unknown] a.Shop.main call_stub "
/* Code cannot come back with its compile id, as a method can with its name. */
#define UNKNOWN_METHOD "a.Shop.inner a.Shop.outer Interpreter call_stub "
#define ALL_UNKNOWN "[unknown] Interpreter call_stub "

/* Next to no time passes but by let_pass(), however busy the machine is. */
int clock_gettime(clockid_t clock, struct timespec *time)
{
	static long readings;

	*time = (struct timespec){ .tv_sec = 1000, .tv_nsec = ++readings };
	return 0;
}

static struct scene *create(unsigned release)
{
	return scene_create(release, (struct vm_options){ 0 });
}

/* Its code cache is large enough for the sweeper to be calm. */
static struct scene *create_large(unsigned release)
{
	struct scene *scene = scene_prepare(release, (struct vm_options){ 0 });
	struct image *image = &scene->image;

	image_put(image, image->heap + image->layout.space_end, IMAGE_START + 64 * MIB, WORD_SIZE);
	vm_scene_attach(&scene->base, image_read, image);
	return scene;
}

/* Returns the time from before. */
static uint64_t let_pass(struct scene *scene, uint64_t span)
{
	uint64_t before = clock_now(&scene->base.clock);

	scene->base.clock.offset -= (int64_t)span;
	return before;
}

static uint64_t promptly(const struct scene *scene)
{
	return clock_now(&scene->base.clock) + SECOND;
}

static void count_one(struct scene *scene, uint64_t counter)
{
	scene->image.bytes[counter - IMAGE_START]++;
}

static void replace_code(struct image *image)
{
	image_put(image, image->compiled + image->layout.nmethod_id, 8, 4);
	image_add_scopes(image, image->main, image->main);
}

/* From the leaf. Every stack ends at the call stub, since the scene has no native code. */
static void assert_stack(struct scene *scene, uint64_t time, const char *expected)
{
	struct resolved_sample sample = scene_resolve(scene, time);
	const struct profile *names = &scene->base.profile;
	char found[KIB] = "", *end = found;

	for (size_t i = sample.depth - 1; i > 1; i--) {
		const struct frame *frame = profile_frame(names, sample.frames[i]);

		end = stpcpy(end, profile_name(names, frame->function));
		end += frame->number ? sprintf(end, ":%u ", frame->number) : sprintf(end, " ");
	}
	assert_string_equal(found, expected);
}

TEST(each_release_has_inlined_and_interpreted_lines)
{
	for (size_t i = 0; i < ARRAY_SIZE(scene_releases); i++) {
		struct scene *scene =
			scene_create(scene_releases[i], (struct vm_options){ .with_lines = true });

		assert_stack(scene, promptly(scene),
			     "a.Shop.inner:6 a.Shop.outer:4 a.Shop.main:2 call_stub ");
		scene->sample->registers[REG_PC] += IMAGE_INLINED_END;
		assert_stack(scene, promptly(scene), "a.Shop.outer:4 a.Shop.main:2 call_stub ");
		scene_destroy(scene);
	}
}

TEST(what_may_be_newer_than_the_sample_is_unnamed)
{
	struct scene *scene = create(21);
	uint64_t sampled = let_pass(scene, 50 * MILLISECOND);

	count_one(scene, scene->image.collectors[1]);
	count_one(scene, scene->image.unloadings);
	assert_stack(scene, sampled, ALL_UNKNOWN);
	assert_stack(scene, promptly(scene), WHOLE);
	scene_destroy(scene);
}

/* The image's code cache is tiny, and no counter moves. */
TEST(the_sweeper_of_a_small_cache_counts_as_busy)
{
	struct scene *scene = create(17);

	assert_stack(scene, let_pass(scene, 10 * MILLISECOND), UNKNOWN_CODE);
	assert_stack(scene, promptly(scene), WHOLE);
	scene_destroy(scene);
}

TEST(a_class_in_the_place_of_another_has_its_own_name)
{
	struct scene *scene = create(17);
	struct image *image = &scene->image;

	assert_stack(scene, let_pass(scene, 0) + 10 * MILLISECOND, WHOLE);
	let_pass(scene, 2 * SECOND);
	image_put(image, image->class, image_add_symbol(image, "b/Till"), WORD_SIZE);
	/* A class takes its compiled code with it. */
	image_put(image, image->compiled + image->layout.nmethod_id, 8, 4);
	count_one(scene, image->unloadings);
	assert_stack(scene, promptly(scene), "b.Till.inner b.Till.outer b.Till.main call_stub ");
	scene_destroy(scene);
}

TEST(a_late_sample_may_be_of_a_class_that_came_and_went)
{
	struct scene *scene = create(8);

	assert_stack(scene, promptly(scene), WHOLE);
	let_pass(scene, 2 * SECOND);

	uint64_t sampled = let_pass(scene, 200 * MILLISECOND);

	count_one(scene, scene->image.unloadings);
	assert_stack(scene, sampled, UNKNOWN_METHOD);
	assert_stack(scene, promptly(scene), WHOLE);
	scene_destroy(scene);
}

TEST(the_remains_of_an_unloaded_class_are_not_trusted_later)
{
	struct scene *scene = create(8);
	struct image *image = &scene->image;
	uint64_t sampled = let_pass(scene, 200 * MILLISECOND);

	count_one(scene, image->unloadings);
	assert_stack(scene, sampled, ALL_UNKNOWN);
	image_put(image, image->class, image_add_symbol(image, "b/Till"), WORD_SIZE);
	let_pass(scene, 2 * SECOND);
	assert_stack(scene, clock_now(&scene->base.clock),
		     "b.Till.inner b.Till.outer b.Till.main call_stub ");
	scene_destroy(scene);
}

TEST(code_in_the_place_of_other_code_is_read_again)
{
	struct scene *scene = create(25);
	struct image *image = &scene->image;

	assert_stack(scene, promptly(scene), WHOLE);
	let_pass(scene, 2 * SECOND);
	replace_code(image);
	assert_stack(scene, promptly(scene), REPLACED);
	scene_destroy(scene);
}

/* As if the reader were preempted between the code's header and its scopes. */
static size_t read_and_replace_code(void *source, uint64_t address, void *out, size_t size)
{
	struct image *image = source;

	if (address - image->compiled - IMAGE_BLOB_DATA < IMAGE_BLOB_SIZE - IMAGE_BLOB_DATA)
		replace_code(image);
	return image_read(image, address, out, size);
}

TEST(code_that_is_replaced_as_it_is_read_is_unnamed)
{
	struct scene *scene = create(17);
	struct hotspot_process *hotspot = hotspot_process_of(scene->base.vm);

	hotspot->vm.memory.read = read_and_replace_code;
	hotspot->lifetimes.newest_code = 7;
	scene->sample->time = let_pass(scene, 50 * MILLISECOND);
	vm_observe(scene->base.vm, scene->sample, true);
	assert_stack(scene, scene->sample->time, UNKNOWN_CODE);
	scene_destroy(scene);
}

TEST(code_that_was_seen_half_written_is_read_again)
{
	struct scene *scene = create(25);
	struct image *image = &scene->image;
	uint64_t pc = scene->sample->registers[REG_PC], metadata[2] = { 0 };

	image_read(image, image->compiled + IMAGE_BLOB_DATA, metadata, sizeof(metadata));
	image_add_scopes(image, image->main, image->main);
	scene->sample->registers[REG_PC] = 0;
	scene->stack[0] = pc;
	scene->sample->time = promptly(scene);
	vm_observe(scene->base.vm, scene->sample, true);
	let_pass(scene, 2 * SECOND);
	image_add_scopes(image, metadata[0], metadata[1]);
	scene->sample->registers[REG_PC] = pc;
	assert_stack(scene, promptly(scene), WHOLE);
	scene_destroy(scene);
}

TEST(a_frame_that_awaits_deoptimisation_keeps_its_position)
{
	struct scene *scene = create(11);
	uint64_t code = scene->image.compiled + IMAGE_BLOB_CODE;

	scene->sample->registers[REG_PC] = code + 60;
	memmove(&scene->stack[6], &scene->stack[2], 2 * WORD_SIZE);
	scene->stack[3] = code + 100;
	scene->stack[4] = code + IMAGE_INLINED_END;
	assert_stack(scene, promptly(scene), "a.Shop.outer " WHOLE);
	scene_destroy(scene);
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

static void assert_stack_after(struct scene *scene, uint64_t span, const char *expected)
{
	let_pass(scene, span);
	assert_stack(scene, let_pass(scene, 0), expected);
}

static bool is_restless(const struct scene *scene)
{
	return scene->base.vm->restless_until > clock_now(&scene->base.clock);
}

TEST(only_a_collection_of_the_whole_heap_may_have_freed_code)
{
	for (size_t collector = 0; collector < 3; collector++) {
		struct scene *scene = create(21);
		uint64_t sampled = let_pass(scene, 30 * MILLISECOND);

		count_one(scene, scene->image.collections);
		count_one(scene, scene->image.collectors[collector]);
		assert_stack(scene, sampled, collector ? UNKNOWN_CODE : WHOLE);
		assert_int_equal(is_restless(scene), collector > 0);
		assert_stack_after(scene, 6 * SECOND, WHOLE);
		assert_false(is_restless(scene));
		scene_destroy(scene);
	}
}

TEST(without_perf_data_any_collection_may_have_freed_anything)
{
	struct scene *scene = scene_prepare(21, (struct vm_options){ 0 });
	struct image *image = &scene->image;

	image_put(image, image->layout.counters_start, 0, WORD_SIZE);
	image_put(image, image->layout.counters_top, 0, WORD_SIZE);
	vm_scene_attach(&scene->base, image_read, image);

	uint64_t sampled = let_pass(scene, 30 * MILLISECOND);

	count_one(scene, image->collections);
	assert_stack(scene, sampled, ALL_UNKNOWN);
	assert_stack_after(scene, 0, WHOLE);
	scene_destroy(scene);
}

TEST(what_was_counted_before_we_came_is_no_reason_to_hurry)
{
	struct scene *scene = scene_prepare(21, (struct vm_options){ 0 });

	count_one(scene, scene->image.collectors[1]);
	count_one(scene, scene->image.unloadings);
	vm_scene_attach(&scene->base, image_read, &scene->image);
	assert_stack_after(scene, 0, WHOLE);
	assert_false(is_restless(scene));
	scene_destroy(scene);
}

/* Returns how many times the code's header was read for `count` samples, after a first. */
static unsigned count_checks(unsigned release, unsigned count, uint64_t period)
{
	struct scene *scene = create_large(release);
	struct image *image = &scene->image;

	assert_stack_after(scene, 0, WHOLE);
	image->watched = image->compiled - image->layout.sizeof_block;
	while (count--)
		assert_stack_after(scene, period, WHOLE);

	unsigned checks = image->watched_reads;

	scene_destroy(scene);
	return checks;
}

TEST(code_that_keeps_running_is_checked_every_two_seconds)
{
	assert_int_equal(count_checks(21, 3, 600 * MILLISECOND), 0);
	assert_int_equal(count_checks(21, 8, 600 * MILLISECOND), 2);
	assert_int_equal(count_checks(17, 30, 60 * MILLISECOND), 0);
	assert_int_equal(count_checks(17, 40, 60 * MILLISECOND), 1);
}

TEST(code_that_has_paused_is_checked_at_once)
{
	assert_int_equal(count_checks(21, 3, 1100 * MILLISECOND), 3);
	assert_int_equal(count_checks(17, 3, 110 * MILLISECOND), 3);
}

TEST(a_collection_ends_the_trust_in_running_code)
{
	struct scene *scene = create(21);

	assert_stack_after(scene, 0, WHOLE);
	assert_stack_after(scene, 5 * MILLISECOND, WHOLE);
	count_one(scene, scene->image.collectors[2]);
	replace_code(&scene->image);
	assert_stack_after(scene, 5 * MILLISECOND, REPLACED);
	scene_destroy(scene);
}

TEST(the_sweeper_is_busy_only_after_a_quick_turnover)
{
	for (int is_quick = 0; is_quick < 2; is_quick++) {
		struct scene *scene = create_large(17);

		assert_stack_after(scene, 0, WHOLE);
		replace_code(&scene->image);
		let_pass(scene, is_quick ? 500 * MILLISECOND : 1500 * MILLISECOND);
		assert_stack(scene, let_pass(scene, 10 * MILLISECOND),
			     is_quick ? UNKNOWN_CODE : REPLACED);
		assert_int_equal(is_restless(scene), is_quick);
		scene_destroy(scene);
	}
}

/* As if the JVM collected after the counters were read for the sample, and before its code was. */
static size_t read_and_collect(void *source, uint64_t address, void *out, size_t size)
{
	struct image *image = source;

	if (address == image->compiled - image->layout.sizeof_block)
		image_put(image, image->collectors[1], 1, 4);
	return image_read(image, address, out, size);
}

TEST(a_late_sample_needs_counters_from_after_its_code_was_read)
{
	struct scene *scene = create(21);

	scene->base.vm->memory.read = read_and_collect;
	assert_stack(scene, let_pass(scene, 30 * MILLISECOND), UNKNOWN_CODE);
	scene_destroy(scene);
}

TEST(a_prompt_sample_reads_the_counters_and_a_class_once)
{
	for (int is_class = 0; is_class < 2; is_class++) {
		struct scene *scene = create(21);
		struct image *image = &scene->image;
		uint64_t twin =
			image_add(image, image->bytes + image->main - IMAGE_START, WORD_SIZE);

		/* Only these two methods share their class's constants. */
		image_add_scopes(image, image->main, twin);
		image->watched = is_class ? image->class : image->unloadings;
		assert_stack_after(scene, 0, REPLACED);
		assert_int_equal(image->watched_reads, 1);
		scene_destroy(scene);
	}
}

TEST(the_name_of_an_unloaded_class_is_not_kept_for_its_successor)
{
	struct scene *scene = create(21);
	struct image *image = &scene->image;
	uint64_t sampled = let_pass(scene, 30 * MILLISECOND);

	/* The unloading is counted, and then later samples come, before the first has its turn. */
	count_one(scene, image->unloadings);
	for (int i = 0; i < 2; i++) {
		scene->sample->time = let_pass(scene, MILLISECOND);
		vm_observe(scene->base.vm, scene->sample, false);
	}
	assert_stack(scene, sampled, ALL_UNKNOWN);
	image_put(image, image->class, image_add_symbol(image, "b/Till"), WORD_SIZE);
	assert_stack_after(scene, 2 * SECOND, "b.Till.inner b.Till.outer b.Till.main call_stub ");
	scene_destroy(scene);
}

TEST(a_class_can_come_and_go_sooner_once_unloadings_are_frequent)
{
	struct scene *scene = create(21);

	assert_stack_after(scene, 0, WHOLE);
	for (int is_second = 0; is_second < 2; is_second++) {
		let_pass(scene, SECOND);

		uint64_t sampled = let_pass(scene, 30 * MILLISECOND);

		count_one(scene, scene->image.unloadings);
		assert_stack(scene, sampled, is_second ? UNKNOWN_METHOD : WHOLE);
	}
	scene_destroy(scene);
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
	struct cached_pc where = {
		.entry = &entry, .address = pc - 1, .is_return = true, .is_in_module = true
	};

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

RUN(T(flags_are_read_whatever_the_release_and_whatever_else_is_missing),
    T(each_release_has_inlined_and_interpreted_lines),
    T(what_may_be_newer_than_the_sample_is_unnamed), T(the_sweeper_of_a_small_cache_counts_as_busy),
    T(a_class_in_the_place_of_another_has_its_own_name),
    T(a_late_sample_may_be_of_a_class_that_came_and_went),
    T(the_remains_of_an_unloaded_class_are_not_trusted_later),
    T(code_in_the_place_of_other_code_is_read_again),
    T(code_that_is_replaced_as_it_is_read_is_unnamed),
    T(code_that_was_seen_half_written_is_read_again),
    T(a_frame_that_awaits_deoptimisation_keeps_its_position), T(a_stack_ends_at_the_return_barrier),
    T(code_that_only_leads_to_an_inlined_method_is_not_in_it),
    T(a_loop_is_in_the_method_that_has_its_poll), T(a_loop_around_that_loop_is_not),
    T(the_top_tier_is_called_after_its_compiler),
    T(only_a_collection_of_the_whole_heap_may_have_freed_code),
    T(without_perf_data_any_collection_may_have_freed_anything),
    T(what_was_counted_before_we_came_is_no_reason_to_hurry),
    T(code_that_keeps_running_is_checked_every_two_seconds),
    T(code_that_has_paused_is_checked_at_once), T(a_collection_ends_the_trust_in_running_code),
    T(the_sweeper_is_busy_only_after_a_quick_turnover),
    T(a_late_sample_needs_counters_from_after_its_code_was_read),
    T(a_prompt_sample_reads_the_counters_and_a_class_once),
    T(the_name_of_an_unloaded_class_is_not_kept_for_its_successor),
    T(a_class_can_come_and_go_sooner_once_unloadings_are_frequent),
    T(a_return_address_in_new_code_has_its_own_calls_and_frame_size),
    T(nothing_points_into_a_cache_that_was_emptied), T(no_code_is_left_in_the_entry_of_a_file),
    T(a_method_has_a_path_that_its_name_does_not_show),
    T(a_character_of_two_surrogates_is_one_in_a_name))
