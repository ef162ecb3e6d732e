/* The capture and the reader of Erlang, at moments that a real emulator is seldom sampled in. */
#include "unit/unit.h"

#include "runtimes/erlang/scene.h"

static struct scene *begin(void)
{
	if (!ARCH_CALL_PUSHES)
		skip();

	struct scene *scene = scene_create((struct vm_options){ .with_lines = true }, NAMES_TIDY);

	scene_attach(scene);
	return scene;
}

/* `expected` has each frame from the root, with its line, and a blank after each. */
static void check(struct scene *scene, const char *expected)
{
	struct resolved_sample resolved = vm_scene_resolve(&scene->shared, &scene->sample);
	char text[256] = "";

	for (size_t i = 1; i < resolved.depth; i++)
		snprintf(text + strlen(text), sizeof(text) - strlen(text), "%s@%u ",
			 vm_scene_name(&scene->shared, resolved.frames[i]),
			 profile_frame(&scene->shared.profile, resolved.frames[i])->number);
	assert_string_equal(text, expected);
}

TEST(an_old_return_address_in_a_new_frame_is_no_caller)
{
	struct scene *scene = begin();

	scene_capture(scene, INNER + 4, TOP);
	check(scene, "a:outer/0@10 a:inner/0@20 ");
	scene_capture(scene, INNER_CASE, TOP);
	check(scene, "a:outer/0@10 a:inner/0@20 ");
	scene_capture(scene, INNER_IN_C, NATIVE_BASE);
	check(scene, "a:outer/0@10 a:inner/0@20 ");
	scene_destroy(scene);
}

TEST(a_routine_is_charged_to_its_caller)
{
	struct scene *scene = begin();

	PUT(scene, TOP - 8, INNER_IN_C + 5);
	scene_capture(scene, ROUTINE + 4, TOP - 8);
	check(scene, "a:outer/0@10 a:inner/0@20 ");
	PUT(scene, PROCESS + 88, TOP - 8);
	scene_capture(scene, ROUTINE, NATIVE_BASE);
	check(scene, "a:outer/0@10 a:inner/0@20 ");
	scene_capture(scene, LOOP + 4, NATIVE_BASE);
	check(scene, "global::process_main@0 ");
	scene_destroy(scene);
}

TEST(a_frame_that_ends_in_no_return_address_ends_the_stack)
{
	struct scene *scene = begin();

	scene_capture(scene, INNER + 4, TOP - 8);
	check(scene, "[truncated]@0 a:inner/0@20 ");
	scene_destroy(scene);
}

TEST(a_sample_is_named_from_the_module_that_it_was_in)
{
	struct scene *scene = begin();

	scene_capture(scene, INNER + 4, TOP);
	scene_put_module(scene, "b");
	check(scene, "[truncated]@0 [unknown]@0 ");
	scene_capture(scene, INNER + 4, TOP);
	check(scene, "b:outer/0@10 b:inner/0@20 ");
	scene_capture(scene, INNER + 4, TOP);
	memset(scene->memory + (MODULE - BASE), 0, END - MODULE);
	check(scene, "b:outer/0@10 b:inner/0@20 ");
	scene_destroy(scene);
}

RUN(T(an_old_return_address_in_a_new_frame_is_no_caller), T(a_routine_is_charged_to_its_caller),
    T(a_frame_that_ends_in_no_return_address_ends_the_stack),
    T(a_sample_is_named_from_the_module_that_it_was_in))
