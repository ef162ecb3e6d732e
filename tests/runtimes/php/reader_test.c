/* The PHP reader, on made-up samples: the moments and the faults that a real one seldom has. */
#include <stdio.h>

#include "scene.h"
#include "unit/unit.h"

static struct scene *create(const char *kinds)
{
	struct scene *scene = scene_create(php_layout_of_version(0), (struct vm_options){ 0 });

	scene_set_stack(scene, kinds);
	return scene;
}

/*
 * From the leaf, a letter for each function: a capital if C called it, `+` before one that runs,
 * `~` before one that delegates, and `#` before one that is written in C. `#_` is the bottom of a
 * fiber, and `.` ends a whole chain.
 */
static void add_calls(struct scene *scene, const char *calls)
{
	for (; *calls; calls++) {
		uint32_t flags = *calls == '+'	 ? PHP_FRAME_RUNNING
				 : *calls == '~' ? PHP_FRAME_DELEGATES
				 : *calls == '#' ? PHP_FRAME_INTERNAL
						 : 0;

		calls += flags != 0;
		flags |= *calls == '.' ? PHP_FRAME_END : *calls <= 'Z' ? PHP_FRAME_ENTERS : 0;

		const char name[] = { *calls == '_' ? '\0' : *calls, '\0' };

		scene_add_call(scene, (struct php_frame){ .flags = flags },
			       &(struct php_description){ name, "", "" }, NULL);
	}
}

/* From the leaf. A native frame is `-`, those that are omitted `_`, and [truncated] is `?`. */
static void assert_stack(struct scene *scene, const char *expected)
{
	struct resolved_sample sample = scene_resolve(scene);
	const struct profile *names = &scene->base.profile;
	char found[KIB] = "", *end = found;

	for (size_t i = sample.depth - 1; i > 0; i--) {
		const struct frame *frame = profile_frame(names, sample.frames[i]);
		const char *name = profile_name(names, frame->function);

		end = stpcpy(end, frame->kind == FRAME_JIT	   ? name
				  : frame->kind == FRAME_TRUNCATED ? "?"
				  : strstr(name, "omitted")	   ? "_"
								   : "-");
	}
	assert_string_equal(found, expected);
	scene_destroy(scene);
}

static void assert_merged(const char *kinds, const char *calls, const char *expected)
{
	struct scene *scene = create(kinds);

	add_calls(scene, calls);
	assert_stack(scene, expected);
}

TEST(each_run_takes_the_place_of_its_frame)
{
	assert_merged("inin", "+aB#cdE.", "aB-cdE-");
	assert_merged("ncncn", "#aB#C#dE.", "-aB-CdE-");
	assert_merged("cin", "aB.", "-aB-");
}

TEST(a_run_may_be_about_to_start_or_have_ended)
{
	assert_merged("nin", "A#bC.", "-bC-");
	assert_merged("nin", "A~b~cD.", "-D-");
	assert_merged("inin", "#bC.", "--bC-");
	assert_merged("nin", "+A#bC.", "-AbC-");
}

TEST(the_cold_part_of_the_interpreter_is_known_by_its_caller)
{
	struct scene *scene = create("in");

	add_calls(scene, "aB.");
	scene_resolve(scene);
	scene_set_stack(scene, "nn");
	assert_stack(scene, "aB-");
}

TEST(generators_that_delegate_are_callers)
{
	assert_merged("inin", "+A~d~c~bE.", "Abcd-E-");
	assert_merged("inin", "~d~cE.", "cd-E-");
}

TEST(what_resumed_a_fiber_is_beyond_its_stack)
{
	struct scene *scene = create("inn");

	scene->sample->stack_base = 0;
	add_calls(scene, "+aB#_#cD.");
	assert_stack(scene, "aB--_cD");
	assert_merged("in", "#aB#_", "aB?");
}

TEST(a_loss_is_shown)
{
	assert_merged("nin?", "aB#cD.", "-aB-_cD");
	assert_merged("n?", "#aB.", "-_aB");
	assert_merged("inin", "aB#cd", "aB-cd?");
	assert_merged("nin", "", "-?");
}

TEST(a_call_that_bpf_did_not_look_for_is_unknown)
{
	struct scene *scene = create("nin");

	scene->calls->tag = 0xff;

	struct resolved_sample sample = scene_resolve(scene);

	assert_int_equal(sample.function_count, 3);
	for (size_t i = 0; i < sample.function_count; i++)
		assert_int_equal(sample.functions[i].vm != NULL, i == 1);
	assert_stack(scene, "---");
}

TEST(another_thread_has_no_part_in_the_chain)
{
	struct scene *scene = create("nn?");

	scene->sample->tid = 2;
	add_calls(scene, "aB.");
	assert_stack(scene, "--?");
}

static uint64_t put(struct scene *scene, size_t offset, const void *bytes, size_t size)
{
	memcpy(scene->heap + offset, bytes, size);
	return SCENE_HEAP + offset;
}

static uint64_t put_string(struct scene *scene, size_t offset, const char *text)
{
	const uint64_t head[] = { 6ULL << 32, 0, strlen(text) };

	put(scene, offset + sizeof(head), text, strlen(text));
	return put(scene, offset, head, sizeof(head));
}

TEST(what_bpf_could_not_read_is_read_later_or_is_unknown)
{
	struct scene *scene = create("in");
	const struct php_description nothing = { "", "", "" };
	const uint64_t class_entry[] = { 0, put_string(scene, 0, "Cart") };
	const struct php_function_head head = { PHP_USER_FUNCTION, put_string(scene, 64, "add"),
						put(scene, 128, class_entry, sizeof(class_entry)) };
	const struct php_function_source source = { put_string(scene, 192, "/a/b.php"), 7, 9 };
	uint64_t function = put(scene, 256, &head, sizeof(head));
	const struct php_absent absent[] = { { .function = function },
					     { .function = function + WORD_SIZE * 3 },
					     { .name = function },
					     { .name = head.name, .scope = SCENE_STACK } };

	put(scene, 256 + scene->build->layout->source, &source, sizeof(source));
	for (size_t i = 0; i < ARRAY_SIZE(absent); i++)
		scene_add_call(scene, (struct php_frame){ 0 }, &nothing, &absent[i]);
	add_calls(scene, "A.");
	assert_stack(scene, "Cart::add b.php:7---A-");
}

TEST(a_corrupt_range_of_lines_is_bounded)
{
	const struct php_description backwards = { "f", "", "a.php", 9, 7 };
	const struct php_description endless = { "f", "", "a.php", 0, UINT32_MAX };
	struct scene *scene = create("n");

	assert_int_equal(php_function_find(scene->base.vm, &backwards)->code.size, 0);
	assert_int_equal(php_function_find(scene->base.vm, &endless)->code.size, 1 << 16);
	scene_destroy(scene);
}

RUN(T(each_run_takes_the_place_of_its_frame), T(a_run_may_be_about_to_start_or_have_ended),
    T(the_cold_part_of_the_interpreter_is_known_by_its_caller),
    T(generators_that_delegate_are_callers), T(what_resumed_a_fiber_is_beyond_its_stack),
    T(a_loss_is_shown), T(a_call_that_bpf_did_not_look_for_is_unknown),
    T(another_thread_has_no_part_in_the_chain),
    T(what_bpf_could_not_read_is_read_later_or_is_unknown), T(a_corrupt_range_of_lines_is_bounded))
