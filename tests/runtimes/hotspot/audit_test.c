/* A release that the HotSpot reader was not tested on, and that has changed what no table tells. */
#include "checks.h"

#define UNTESTED 27
#define ENOUGH_SAMPLES 40
#define UNKNOWN_CODE "[unknown] a.Shop.main call_stub "
/* From the blob. Shop.outer's scope is a byte further, and Shop.inner's four. */
#define STREAM (IMAGE_BLOB_DATA + 48)

static bool is_read(const struct scene *scene)
{
	return hotspot_process_of(scene->base.vm)->state == LAYOUT_KNOWN;
}

static void resolve_many(struct scene *scene)
{
	for (int i = 0; i < ENOUGH_SAMPLES; i++)
		scene_resolve(scene, let_pass(scene, MILLISECOND));
}

static void assert_given_up(struct scene *scene, const char *meanwhile)
{
	assert_stack_after(scene, 0, meanwhile);
	assert_true(is_read(scene));
	resolve_many(scene);
	assert_false(is_read(scene));

	struct resolved_sample sample = scene_resolve(scene, promptly(scene));

	for (size_t i = 0; i < sample.depth; i++)
		assert_null(strstr(vm_scene_name(&scene->base, sample.frames[i]), "Shop"));
	scene_destroy(scene);
}

TEST(a_release_that_has_changed_nothing_is_read)
{
	struct scene *scene = create(UNTESTED);

	resolve_many(scene);
	assert_stack_after(scene, 0, WHOLE);
	scene_destroy(scene);
}

TEST(scopes_that_make_no_sense_give_no_name)
{
	/* A byte is its number plus one. */
	static const struct {
		uint8_t offset, byte;
	} changes[] = {
		{ 2, 3 },  /* the outermost method is not the one that was compiled */
		{ 3, 2 },  /* it is not at a call */
		{ 4, 1 },  /* the inlined method has no caller */
		{ 5, 99 }, /* it is no method */
		{ 6, 99 }, /* it is beyond its bytecodes */
	};

	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		struct scene *scene = create(UNTESTED);

		image_put(&scene->image, scene->image.compiled + STREAM + changes[i].offset,
			  changes[i].byte, 1);
		assert_given_up(scene, UNKNOWN_CODE);
	}
}

TEST(lines_that_make_no_sense_are_not_shown)
{
	struct scene *scene = scene_create(UNTESTED, (struct vm_options){ .with_lines = true });
	struct image *image = &scene->image;

	image_add_scopes(image, image->main, image->main);
	image_put(image, image->compiled + image->layout.nmethod_method, image->main, WORD_SIZE);
	/* The table's second entry is now 30 bytecodes on. */
	image_put(image, image->main_bytecode + 9, 30 << 3 | 1, 1);
	assert_given_up(scene, UNKNOWN_CODE);
}

TEST(interpreted_frames_with_a_slot_more_give_no_name)
{
	struct scene *scene = create(UNTESTED);
	uint64_t *slot = &scene->stack[SCENE_RECORD + hotspot_bytecode_slot(UNTESTED) / WORD_SIZE];

	slot[-1] = slot[0];
	slot[0] = 0;
	assert_given_up(scene, "a.Shop.inner a.Shop.outer Interpreter call_stub ");
}

TEST(what_was_freed_since_the_sample_is_no_fault_of_the_release)
{
	struct scene *scene = create(UNTESTED);
	struct image *image = &scene->image;

	image_put(image, image->main, 0, WORD_SIZE);
	for (int i = 0; i < ENOUGH_SAMPLES; i++) {
		uint64_t sampled = let_pass(scene, 5 * MILLISECOND);

		count_one(scene, image->unloadings);
		scene_resolve(scene, sampled);
	}
	assert_true(is_read(scene));
	resolve_many(scene);
	assert_false(is_read(scene));
	scene_destroy(scene);
}

RUN(T(a_release_that_has_changed_nothing_is_read), T(scopes_that_make_no_sense_give_no_name),
    T(lines_that_make_no_sense_are_not_shown), T(interpreted_frames_with_a_slot_more_give_no_name),
    T(what_was_freed_since_the_sample_is_no_fault_of_the_release))
