/* The locks and the virtual threads of a made-up JVM. */
#include "checks.h"

#define ON_STACK "a.Shop.inner a.Shop.outer a.Shop.main "
#define FROZEN "a.Shop.inner a.Shop.outer "

static void assert_found_and_held(struct scene *scene, uint64_t owner)
{
	struct vm_lock lock = { 0 };

	scene_resolve(scene, promptly(scene));
	assert_true(hotspot_find_lock(scene->base.vm, scene->sample, 0, &lock));
	assert_int_equal(lock.owner, owner);
	assert_true(scene_holds(scene, &lock));
	image_put(&scene->image, owner, scene->java.sync, WORD_SIZE);
	assert_false(scene_holds(scene, &lock));
}

TEST(each_release_has_both_kinds_of_lock)
{
	for (unsigned i = 0; i < SCENE_RELEASES; i++) {
		struct scene *scene = create(SCENE_OLDEST + i);

		assert_found_and_held(scene, scene->java.monitor + image_offsets.monitor_owner);
		scene_park(scene);
		assert_found_and_held(scene, scene->java.sync + 2 * WORD_SIZE);
		scene_destroy(scene);
	}
}

TEST(a_lock_is_followed_when_it_moves_and_lost_while_it_is_forwarded)
{
	struct scene *scene = create(21);
	struct image *image = &scene->image;
	uint64_t moved = image_add(image, image->bytes + (scene->java.sync - IMAGE_START), 24);
	uint64_t blocker = scene->java.thread_object + 2 * WORD_SIZE;
	struct vm_lock lock = { 0 };

	scene_park(scene);
	scene_resolve(scene, promptly(scene));
	assert_true(hotspot_find_lock(scene->base.vm, scene->sample, 0, &lock));
	image_put(image, blocker, moved, WORD_SIZE);
	hotspot_follow_lock(scene->base.vm, &lock);
	assert_int_equal(lock.owner, moved + 2 * WORD_SIZE);
	image_put(image, blocker, scene->java.sync, WORD_SIZE);
	image_put(image, scene->java.sync, moved | 3, WORD_SIZE);
	hotspot_follow_lock(scene->base.vm, &lock);
	assert_int_equal(lock.owner, 0);
	scene_destroy(scene);
}

TEST(the_capture_starts_at_the_first_barrier_and_a_short_copy_is_cut)
{
	struct scene *scene = create(25);

	scene_resume(scene);
	assert_int_equal(scene->base.vm->capture.tag, 0);
	assert_stack(scene, promptly(scene), ON_STACK);
	assert_int_equal(scene->base.vm->capture.tag, HOTSPOT_CHUNKS);
	assert_stack(
		scene, promptly(scene),
		ON_STACK FROZEN
		"jdk.internal.vm.Continuation.enter jdk.internal.vm.Continuation.enterSpecial ");
	scene->chunks[0] += KIB;
	assert_stack(scene, promptly(scene), ON_STACK FROZEN "jdk.internal.vm.Continuation.enter ");
	scene_destroy(scene);
}

RUN(T(each_release_has_both_kinds_of_lock),
    T(a_lock_is_followed_when_it_moves_and_lost_while_it_is_forwarded),
    T(the_capture_starts_at_the_first_barrier_and_a_short_copy_is_cut))
