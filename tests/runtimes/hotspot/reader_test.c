/* The HotSpot reader, on a made-up JVM: the moments and the faults that a real one seldom has. */
#include <stdio.h>

#include "scene.h"
#include "unit/unit.h"

#define WHOLE "a.Shop.inner a.Shop.outer a.Shop.main call_stub "

static struct scene *create(unsigned release)
{
	return scene_create(release, (struct vm_options){ 0 });
}

/* Returns the time from before. */
static uint64_t let_pass(struct scene *scene, uint64_t span)
{
	uint64_t before = clock_now(&scene->clock);

	scene->clock.offset -= (int64_t)span;
	return before;
}

static uint64_t promptly(const struct scene *scene)
{
	return clock_now(&scene->clock) + SECOND;
}

static void count_one(struct scene *scene, uint64_t counter)
{
	scene->image.bytes[counter - IMAGE_START]++;
}

/* From the leaf. Every stack ends at the call stub, since the scene has no native code. */
static void assert_stack(struct scene *scene, uint64_t time, const char *expected)
{
	struct resolved_sample sample = scene_resolve(scene, time);
	const struct profile *names = &sample.names->entries;
	char found[KIB] = "", *end = found;

	for (size_t i = sample.depth - 1; i > 1; i--) {
		const struct frame *frame = profile_frame(names, sample.frames[i]);

		end = stpcpy(end, profile_name(names, frame->function));
		end += frame->number ? sprintf(end, ":%u ", frame->number) : sprintf(end, " ");
	}
	assert_string_equal(found, expected);
}

static void each_release_has_inlined_and_interpreted_lines(void **state)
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

static void what_may_be_newer_than_the_sample_is_unnamed(void **state)
{
	struct scene *scene = create(21);
	uint64_t sampled = let_pass(scene, 50 * MILLISECOND);

	count_one(scene, scene->image.collections);
	count_one(scene, scene->image.unloadings);
	assert_stack(scene, sampled, "[unknown] Interpreter call_stub ");
	assert_stack(scene, promptly(scene), WHOLE);
	scene_destroy(scene);
}

/* The image's code cache is tiny, and no counter moves. */
static void the_sweeper_of_a_small_cache_counts_as_busy(void **state)
{
	struct scene *scene = create(17);

	assert_stack(scene, let_pass(scene, 10 * MILLISECOND), "[unknown] a.Shop.main call_stub ");
	assert_stack(scene, promptly(scene), WHOLE);
	scene_destroy(scene);
}

static void a_class_in_the_place_of_another_has_its_own_name(void **state)
{
	struct scene *scene = create(17);
	struct image *image = &scene->image;

	assert_stack(scene, let_pass(scene, 0) + 10 * MILLISECOND, WHOLE);
	let_pass(scene, 2 * SECOND);
	image_put(image, image->class, image_add_symbol(image, "b/Till"), WORD_SIZE);
	count_one(scene, image->unloadings);
	assert_stack(scene, promptly(scene), "b.Till.inner b.Till.outer b.Till.main call_stub ");
	scene_destroy(scene);
}

static void a_late_sample_may_be_of_a_class_that_came_and_went(void **state)
{
	struct scene *scene = create(8);

	assert_stack(scene, promptly(scene), WHOLE);
	let_pass(scene, 2 * SECOND);

	uint64_t sampled = let_pass(scene, 200 * MILLISECOND);

	count_one(scene, scene->image.unloadings);
	assert_stack(scene, sampled, "[unknown] Interpreter call_stub ");
	assert_stack(scene, promptly(scene), WHOLE);
	scene_destroy(scene);
}

static void the_remains_of_an_unloaded_class_are_not_trusted_later(void **state)
{
	struct scene *scene = create(8);
	struct image *image = &scene->image;
	uint64_t sampled = let_pass(scene, 200 * MILLISECOND);

	count_one(scene, image->unloadings);
	assert_stack(scene, sampled, "[unknown] Interpreter call_stub ");
	image_put(image, image->class, image_add_symbol(image, "b/Till"), WORD_SIZE);
	let_pass(scene, 2 * SECOND);
	assert_stack(scene, clock_now(&scene->clock),
		     "b.Till.inner b.Till.outer b.Till.main call_stub ");
	scene_destroy(scene);
}

static void code_in_the_place_of_other_code_is_read_again(void **state)
{
	struct scene *scene = create(25);
	struct image *image = &scene->image;

	assert_stack(scene, promptly(scene), WHOLE);
	let_pass(scene, 2 * SECOND);
	image_put(image, image->compiled + image->layout.nmethod_id, 8, 4);
	image_add_scopes(image, image->main, image->main);
	assert_stack(scene, promptly(scene), "a.Shop.main a.Shop.main a.Shop.main call_stub ");
	scene_destroy(scene);
}

/* As if the reader were preempted between the code's header and its scopes. */
static size_t read_and_replace_code(void *source, uint64_t address, void *out, size_t size)
{
	struct image *image = source;

	if (address - image->compiled - IMAGE_BLOB_DATA < IMAGE_BLOB_SIZE - IMAGE_BLOB_DATA) {
		image_put(image, image->compiled + image->layout.nmethod_id, 8, 4);
		image_add_scopes(image, image->main, image->main);
	}
	return image_read(image, address, out, size);
}

static void code_that_is_replaced_as_it_is_read_is_unnamed(void **state)
{
	struct scene *scene = create(17);
	struct hotspot_process *hotspot = CONTAINER_OF(scene->vm, struct hotspot_process, vm);

	hotspot->jvm.memory.read = read_and_replace_code;
	hotspot->lifetimes.newest_code = 7;
	assert_stack(scene, let_pass(scene, 50 * MILLISECOND), "[unknown] a.Shop.main call_stub ");
	scene_destroy(scene);
}

static void code_that_was_seen_half_written_is_read_again(void **state)
{
	struct scene *scene = create(25);
	struct image *image = &scene->image;
	uint64_t pc = scene->sample->registers[REG_PC], metadata[2] = { 0 };

	image_read(image, image->compiled + IMAGE_BLOB_DATA, metadata, sizeof(metadata));
	image_add_scopes(image, image->main, image->main);
	scene->sample->registers[REG_PC] = 0;
	scene->stack[0] = pc;
	scene_observe(scene, promptly(scene));
	let_pass(scene, 2 * SECOND);
	image_add_scopes(image, metadata[0], metadata[1]);
	scene->sample->registers[REG_PC] = pc;
	assert_stack(scene, promptly(scene), WHOLE);
	scene_destroy(scene);
}

static void a_frame_that_awaits_deoptimisation_keeps_its_position(void **state)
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

static void a_stack_ends_at_the_return_barrier(void **state)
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
			profile_name(&sample.names->entries, sample.functions[1].name.tier),
			uses_graal ? "Graal" : "C2");
		scene_destroy(scene);
	}
}

RUN(T(code_that_only_leads_to_an_inlined_method_is_not_in_it),
    T(a_loop_is_in_the_method_that_has_its_poll), T(a_loop_around_that_loop_is_not),
    T(the_top_tier_is_called_after_its_compiler), T(each_release_has_inlined_and_interpreted_lines),
    T(what_may_be_newer_than_the_sample_is_unnamed), T(the_sweeper_of_a_small_cache_counts_as_busy),
    T(a_class_in_the_place_of_another_has_its_own_name),
    T(code_that_is_replaced_as_it_is_read_is_unnamed),
    T(a_late_sample_may_be_of_a_class_that_came_and_went),
    T(the_remains_of_an_unloaded_class_are_not_trusted_later),
    T(code_in_the_place_of_other_code_is_read_again),
    T(code_that_was_seen_half_written_is_read_again),
    T(a_frame_that_awaits_deoptimisation_keeps_its_position), T(a_stack_ends_at_the_return_barrier))
