/* The Ruby reader, on made-up processes: the moments and the faults that a real one seldom has. */
#include <ctype.h>

#include "scene.h"
#include "unit/unit.h"

#define ENTERING (RUBY_ENV_METHOD | RUBY_ENV_FINISHES)

/* From the leaf. A native frame is `-`, those that are omitted `_`, and an unknown call `?`. */
static void assert_stack(struct scene *scene, const char *kinds, const char *expected)
{
	char found[KIB] = "", *end = found;

	scene_expand(scene, kinds);
	for (size_t i = 0; i < scene->base.depth; i++) {
		const struct vm_function *function = scene->base.frames[i].function;

		end = stpcpy(end, function ? function->name : "?");
	}
	assert_string_equal(found, expected);
}

/* `calls` has a letter for each, from the leaf: a capital if C called it, or a digit if it is C. */
static void assert_merged(const char *kinds, const char *calls, const char *expected)
{
	struct scene *scene = scene_create(4, 0, (struct vm_options){ 0 });
	uint64_t class = scene_class(scene, 0, false);

	for (const char *call = strchr(calls, '\0'); call-- > calls;)
		scene_call(scene, class, (const char[]){ *call, '\0' },
			   isdigit(*call)   ? RUBY_ENV_C_METHOD
			   : isupper(*call) ? ENTERING
					    : RUBY_ENV_METHOD);
	scene_capture(scene);
	assert_stack(scene, kinds, expected);
	scene_destroy(scene);
}

TEST(each_run_takes_the_place_of_its_frames)
{
	assert_merged("nienien", "aB1cD", "-aB-1cD-");
	assert_merged("ncniencen", "aB1C", "-aB-1C-");
}

TEST(a_run_that_has_not_begun_is_left_out_and_one_that_has_ended_is_native)
{
	assert_merged("nnien", "A1B", "--1B-");
	assert_merged("ienien", "1B", "---1B-");
}

TEST(a_method_that_c_calls_lies_where_it_was_called)
{
	assert_merged("nsnsnien", "123A", "-1-2-3A-");
	assert_merged("nnien", "12A", "--12A-");
}

TEST(calls_beyond_the_native_stack_are_kept)
{
	assert_merged("nien?", "aB1C", "-aB-_1C");
	assert_merged("nnn", "1", "--_1");
}

TEST(every_version_has_classes_and_lines)
{
	static const int versions[][2] = { { 3, 1 }, { 3, 2 }, { 3, 3 }, { 3, 4 }, { 4, 0 } };

	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		struct scene *scene = scene_create(versions[i][0], versions[i][1],
						   (struct vm_options){ .with_lines = true });
		uint64_t cart = scene_class(scene, scene_string(scene, "Cart"), false);
		uint64_t temporary =
			scene_class(scene, scene_string(scene, "#<Class:0x1>::A"), false);

		scene_call(scene, scene_class(scene, cart, true), "build ", ENTERING);
		scene_call(scene, cart, "total ", RUBY_ENV_METHOD)->pc -= WORD_SIZE;
		scene_call(scene, temporary, "price ", RUBY_ENV_METHOD);
		scene_capture(scene);
		assert_stack(scene, "ien", "price Cart#total Cart.build -");
		assert_int_equal(scene->base.frames[0].line, 9);
		assert_int_equal(scene->base.frames[1].line, 7);
		scene_expand(scene, "ncen");
		assert_int_equal(scene->base.frames[1].line, 0);
		assert_int_equal(scene->base.frames[2].line, 7);
		scene_destroy(scene);
	}
}

TEST(a_string_whose_slot_is_reused_gives_no_name)
{
	for (int is_path = 0; is_path < 2; is_path++) {
		struct scene *scene = scene_create(3, 1, (struct vm_options){ 0 });
		uint64_t name = scene_string(scene, "Cart"), secret = scene_string(scene, "Secret");
		uint64_t iseq =
			scene_call(scene, scene_class(scene, name, false), "a", ENTERING)->iseq;
		struct ruby_body *body = (void *)scene_at(scene, scene_at(scene, iseq)[2]);

		scene_capture(scene);
		memcpy(scene_at(scene, is_path ? body->path : name), scene_at(scene, secret),
		       sizeof(union ruby_object));
		assert_stack(scene, "ien", "?-");
		scene_destroy(scene);
	}
}

TEST(a_frame_that_is_half_written_is_left_out)
{
	struct scene *scene = scene_create(3, 2, (struct vm_options){ 0 });
	uint64_t class = scene_class(scene, 0, false);
	uint64_t stale = scene_call(scene, class, "A", ENTERING)->iseq;

	scene_call(scene, class, "b", RUBY_ENV_METHOD)->iseq = stale;
	scene_capture(scene);
	assert_stack(scene, "ien", "A-");
	scene_destroy(scene);
}

TEST(a_thread_waits_for_the_gvl_only_while_it_is_in_the_queue)
{
	struct scene *scene = scene_create(3, 3, (struct vm_options){ 0 });
	uint64_t *owner = scene_await_gvl(scene);
	struct vm_lock lock = { 0 };
	struct vm_lock_owner seen = { &lock, { *owner } };

	scene_call(scene, scene_class(scene, 0, false), "A", ENTERING);
	scene_capture(scene);
	assert_true(ruby_find_lock(scene->base.vm, scene->sample, 0, &lock));
	assert_ptr_equal(scene_at(scene, lock.owner), owner);
	assert_false(ruby_holds_lock(scene->base.vm, scene->sample, &seen));
	seen.words[0] = sample_section(scene->sample, RUBY_THREAD)->address;
	assert_true(ruby_holds_lock(scene->base.vm, scene->sample, &seen));

	/* Once the queue is known, what counts is whether its head pointed back in the sample. */
	scene->sample->data_size = 0;
	scene->sample->kind = SAMPLE_SLEEPING;
	scene_capture(scene);
	owner[2] = owner[3] = lock.owner + 2 * WORD_SIZE;
	assert_true(ruby_find_lock(scene->base.vm, scene->sample, 0, &lock));
	scene->sample->data_size = 0;
	scene_capture(scene);
	assert_false(ruby_find_lock(scene->base.vm, scene->sample, 0, &lock));
	scene_destroy(scene);
}

RUN(T(a_thread_waits_for_the_gvl_only_while_it_is_in_the_queue),
    T(each_run_takes_the_place_of_its_frames),
    T(a_run_that_has_not_begun_is_left_out_and_one_that_has_ended_is_native),
    T(a_method_that_c_calls_lies_where_it_was_called), T(calls_beyond_the_native_stack_are_kept),
    T(every_version_has_classes_and_lines), T(a_string_whose_slot_is_reused_gives_no_name),
    T(a_frame_that_is_half_written_is_left_out))
