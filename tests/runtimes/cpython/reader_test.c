/* The CPython reader, on made-up heaps: older versions, and the moments that are hard to catch. */
#include "runtimes/cpython/line_table.h"
#include "task_scene.h"
#include "unit/unit.h"

static struct scene *create(unsigned minor, const char *calls)
{
	struct scene *scene = scene_create(minor, (struct vm_options){ 0 });

	scene_call(scene, calls);
	return scene;
}

/* From the root, as for scene_call(). `?` is an unknown function, and `!` is [truncated]. */
static void assert_expansion(struct scene *scene, const char *expected)
{
	struct vm_scene *base = &scene->base;
	char found[VM_SCENE_DEPTH + 2] = "!", *end = found;

	vm_scene_expand(base, scene->sample, &scene->stack);
	end += !base->is_whole;
	for (size_t i = base->depth; i--;)
		*end++ = *(base->frames[i].function ? base->frames[i].function->name : "?");
	assert_string_equal(found, expected);
	scene_destroy(scene);
}

static void assert_stack(struct scene *scene, const char *expected)
{
	scene_capture(scene, true);
	assert_expansion(scene, expected);
}

TEST(calls_take_the_place_of_the_interpreter)
{
	for (unsigned minor = SCENE_OLDEST; minor <= SCENE_NEWEST; minor++)
		assert_stack(create(minor, "-Ab--Cde-"), "-Ab--Cde-");
}

TEST(an_interpreter_that_is_starting_has_no_call)
{
	for (unsigned minor = SCENE_OLDEST; minor <= SCENE_NEWEST; minor++) {
		struct scene *scene = create(minor, "-Ab-");

		scene_push_physical(scene, true);
		assert_stack(scene, "-Ab--");
	}
}

TEST(a_cframe_may_still_point_to_a_frame_that_has_returned)
{
	for (unsigned minor = 11; minor <= 12; minor++) {
		struct scene *scene = create(minor, "-Ab-");

		scene_push_physical(scene, true);
		scene_push_cframe(scene);
		scene->frame = 0;
		scene_push_frame(scene, scene_add_code(scene, "x"), 0);
		assert_stack(scene, "-Ab--");
	}
}

TEST(calls_outlast_the_native_stack)
{
	for (unsigned minor = SCENE_OLDEST; minor <= SCENE_NEWEST; minor++) {
		struct scene *scene = create(minor, "-Ab--C-");

		scene->stack.frames.count = 3;
		scene->stack.is_whole = false;
		assert_stack(scene, "Ab_-C-");

		/* The thread has moved to another stack. */
		scene = create(minor, "-Ab---");
		scene->stack.frames.count = 3;
		assert_stack(scene, "Ab_--");
	}
}

TEST(an_opcodes_handler_is_part_of_its_call)
{
	const struct {
		unsigned minor;
		uint64_t cold_size;
		const char *expected;
	} cases[] = { { 14, 0, "-Ab-C-" }, { 14, 64 * KIB, "-Ab--C--" }, { 13, 0, "-Ab--C--" } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct scene *scene = create(cases[i].minor, "-Ab--C--");

		scene->build->symbols.interpreter_size = KIB;
		scene->build->cold_part = (struct code_extent){ MIB, cases[i].cold_size };
		assert_stack(scene, cases[i].expected);
	}
}

TEST(a_broken_chain_is_truncated)
{
	for (unsigned minor = SCENE_OLDEST; minor <= SCENE_NEWEST; minor++) {
		struct scene *scene = create(minor, "-Ab");
		uint64_t link = scene->frame + scene->build->layout.frame_previous;

		scene_call(scene, "-Cd");
		scene_put_word(scene, link, 8);
		assert_stack(scene, "!b-Cd");
	}
}

TEST(a_code_object_that_was_replaced_gives_no_wrong_name)
{
	for (unsigned minor = SCENE_OLDEST; minor <= SCENE_NEWEST; minor++) {
		for (int has_texts = 0; has_texts <= 1; has_texts++) {
			struct scene *scene = create(minor, "-A");
			const struct cpython_layout *layout = &scene->build->layout;
			uint64_t name = cpython_read_word(&scene->walk, scene_call(scene, "b") +
										layout->code_name);

			scene_capture(scene, has_texts);
			scene_put(scene, name + layout->text_ascii_size, "x", 1);
			assert_expansion(scene, has_texts ? "-Ab" : "-A?");
		}
	}
}

TEST(calls_that_bpf_did_not_find_are_unknown)
{
	assert_expansion(create(SCENE_NEWEST, "-Ab--C-"), "-?--?-");
}

/* Beyond the last frame that was walked, there may be any number more. */
TEST(unknown_calls_do_not_make_a_deep_stack_whole)
{
	struct scene *scene = create(SCENE_NEWEST, "-A-B---");

	while (scene->stack.frames.count < VM_SCENE_DEPTH)
		scene_push_physical(scene, false);
	scene_call(scene, "C");
	scene->stack.frames.count = VM_SCENE_DEPTH;
	scene->stack.is_whole = false;
	vm_scene_expand(&scene->base, scene->sample, &scene->stack);
	assert_false(scene->base.is_whole);
	assert_int_equal(scene->base.depth, VM_SCENE_DEPTH);
	scene_destroy(scene);
}

/* A loop around `try` and `finally`, with 200 empty lines in it, and what each version says. */
TEST(each_form_of_line_table_is_read)
{
#define BYTES(text) text, sizeof(text) - 1
	static const struct {
		unsigned minor;
		const char *bytes;
		size_t size;
		struct vm_line_start starts[6];
	} tables[] = {
		{ 9,
		  BYTES("\x00\x01\x08\x7f\x00\x4a\x02\x01\x0a\x02"),
		  { { 0, 11 }, { 8, 212 }, { 10, 213 }, { 20, 215 } } },
		{ 10,
		  BYTES("\x08\x01\x00\x7f\x02\x4a\x0a\x01\x0c\x02\x00\x81\x04\xb3"),
		  { { 0, 11 }, { 8, 212 }, { 10, 213 }, { 20, 215 }, { 32, 11 } } },
		{ 12,
		  BYTES("\x80\x00\xdb\x0d\x0e\x88\x01\xf0\x52\x06\x03\x09\x10\xdc\x0c\x0d\x88\x61"
			"\x8c\x44\xe0\x0e\x0f\x89\x41\xf1\x59\x06\x00\x0e\x0f\xf8"),
		  { { 0, 10 }, { 2, 11 }, { 12, 212 }, { 14, 213 }, { 36, 215 }, { 42, 11 } } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		const struct vm_line_start *starts = tables[i].starts;
		struct vm_lines table = { 0 };

		cpython_line_table_decode(&table, cursor_over(tables[i].bytes, tables[i].size),
					  tables[i].minor, 10);
		for (size_t j = 1; j < ARRAY_SIZE(tables[i].starts) && starts[j].number; j++) {
			assert_int_equal(vm_lines_find(&table, starts[j].offset - 2),
					 starts[j - 1].number);
			assert_int_equal(vm_lines_find(&table, starts[j].offset), starts[j].number);
		}
		array_free(&table.sorted);
	}
}

/* Each task's functions from the innermost, with a semicolon after each task. */
static void assert_tasks(struct scene *scene, const char *expected)
{
	struct vm_tasks tasks = { 0 };
	char found[100] = "", *end = found;
	size_t call = 0;

	assert_int_equal(vm_list_tasks(scene->base.vm, &tasks), VM_LOOK_DONE);
	for (EACH(task, &tasks.all)) {
		for (; call < task->end; call++)
			end = stpcpy(stpcpy(end, tasks.calls.items[call].function->name), " ");
		end[-1] = task->is_whole ? ';' : '!';
	}
	assert_string_equal(found, expected);
	vm_tasks_deinit(&tasks);
}

TEST(suspended_tasks_and_greenlets_are_listed)
{
	for (unsigned minor = SCENE_OLDEST; minor <= SCENE_NEWEST; minor++) {
		struct scene *scene =
			scene_create(minor, (struct vm_options){ .with_tasks = true });

		scene_add_tasks(scene, 0);
		assert_tasks(scene, "group;inner leaf gather group;green;");
		scene_destroy(scene);
	}
}

TEST(a_running_task_is_cut_at_its_first_call_and_has_its_awaiters)
{
	for (unsigned minor = SCENE_OLDEST; minor <= SCENE_NEWEST; minor++) {
		struct scene *scene =
			scene_create(minor, (struct vm_options){ .with_tasks = true });
		const struct vm_merge *merge = &scene->base.vm->merge;

		scene_add_tasks(scene, scene_call(scene, "-Ab-C"));
		scene_call(scene, "d-");
		assert_tasks(scene, "group;green;");
		scene_capture(scene, true);
		vm_scene_expand(&scene->base, scene->sample, &scene->stack);
		assert_true(merge->is_in_task);
		assert_int_equal(merge->calls.count, 2);
		assert_int_equal(merge->awaiters.count, 2);
		assert_string_equal(merge->awaiters.items[0].function->name, "gather");
		scene_destroy(scene);
	}
}

RUN(T(suspended_tasks_and_greenlets_are_listed),
    T(a_running_task_is_cut_at_its_first_call_and_has_its_awaiters),
    T(calls_take_the_place_of_the_interpreter), T(an_interpreter_that_is_starting_has_no_call),
    T(a_cframe_may_still_point_to_a_frame_that_has_returned), T(calls_outlast_the_native_stack),
    T(an_opcodes_handler_is_part_of_its_call), T(a_broken_chain_is_truncated),
    T(a_code_object_that_was_replaced_gives_no_wrong_name),
    T(calls_that_bpf_did_not_find_are_unknown), T(unknown_calls_do_not_make_a_deep_stack_whole),
    T(each_form_of_line_table_is_read))
