/* What the HotSpot reader believes, in a made-up JVM that frees code and classes. */
#include "checks.h"

#define UNKNOWN_CODE "[unknown] a.Shop.main call_stub "
/* Code cannot come back with its compile id, as a method can with its name. */
#define UNKNOWN_METHOD "a.Shop.inner a.Shop.outer Interpreter call_stub "
#define ALL_UNKNOWN "[unknown] Interpreter call_stub "

/* Its code cache is large enough for the sweeper to be calm. */
static struct scene *create_large(unsigned release)
{
	struct scene *scene = scene_prepare(release, (struct vm_options){ 0 });
	struct image *image = &scene->image;

	image_put(image, image->heap + image->layout.space_end, IMAGE_START + 64 * MIB, WORD_SIZE);
	vm_scene_attach(&scene->base, image_read, image);
	return scene;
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

TEST(code_that_keeps_running_is_still_checked_now_and_then)
{
	assert_int_equal(count_checks(21, 3, 600 * MILLISECOND), 0);
	assert_int_equal(count_checks(21, 8, 600 * MILLISECOND), 2);
	assert_int_equal(count_checks(17, 8, 60 * MILLISECOND), 0);
	assert_int_equal(count_checks(17, 40, 60 * MILLISECOND), 4);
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
		let_pass(scene, is_quick ? 250 * MILLISECOND : 350 * MILLISECOND);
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

RUN(T(what_may_be_newer_than_the_sample_is_unnamed), T(the_sweeper_of_a_small_cache_counts_as_busy),
    T(a_class_in_the_place_of_another_has_its_own_name),
    T(a_late_sample_may_be_of_a_class_that_came_and_went),
    T(the_remains_of_an_unloaded_class_are_not_trusted_later),
    T(code_in_the_place_of_other_code_is_read_again),
    T(code_that_is_replaced_as_it_is_read_is_unnamed),
    T(code_that_was_seen_half_written_is_read_again),
    T(only_a_collection_of_the_whole_heap_may_have_freed_code),
    T(without_perf_data_any_collection_may_have_freed_anything),
    T(what_was_counted_before_we_came_is_no_reason_to_hurry),
    T(code_that_keeps_running_is_still_checked_now_and_then),
    T(code_that_has_paused_is_checked_at_once), T(a_collection_ends_the_trust_in_running_code),
    T(the_sweeper_is_busy_only_after_a_quick_turnover),
    T(a_late_sample_needs_counters_from_after_its_code_was_read),
    T(a_prompt_sample_reads_the_counters_and_a_class_once),
    T(the_name_of_an_unloaded_class_is_not_kept_for_its_successor),
    T(a_class_can_come_and_go_sooner_once_unloadings_are_frequent))
