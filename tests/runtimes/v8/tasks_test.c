/* Listing async functions in a made-up heap. test_v8_async.py has real ones. */
#include "unit/unit.h"

#include "task_scene.h"

#define NODE_24 4

/* `expected` has each task's functions from the leaf, and then a semicolon. */
static void assert_tasks(struct task_scene *scene, const char *expected)
{
	char text[256] = "", *end = text;
	size_t call = 0;

	assert_int_equal(vm_list_tasks(scene->scene->base.vm, &scene->tasks), VM_LOOK_DONE);
	for (EACH(task, &scene->tasks.all)) {
		for (; call < task->end; call++)
			end += sprintf(end, "%c", *scene->tasks.calls.items[call].function->name);
		end = stpcpy(end, task->is_whole ? ";" : "...;");
	}
	assert_string_equal(text, expected);
}

static void collect(struct task_scene *scene)
{
	for (size_t i = 0; i < 50; i++)
		scene->isolate.collector[100 + i]++;
}

static void put_generator(struct task_scene *scene, uint64_t *place)
{
	struct v8_generator generator =
		make_generator(scene, FAST, add_promise(&scene->scene->heap, 0, 0));

	memcpy(place, &generator, sizeof(generator));
}

static void a_chain_is_listed_once_in_each_version(void **state)
{
	for (size_t i = 0; v8_layout_of_version(i); i++) {
		struct task_scene *scene = task_scene_create(v8_layout_of_version(i));

		assert_tasks(scene, "tbw;");
		task_scene_destroy(scene);
	}
}

static void what_is_beyond_the_top_or_has_been_freed_is_not_listed(void **state)
{
	struct task_scene *scene = task_scene_create(v8_layout_of_version(NODE_24));

	put_generator(scene, &scene->isolate.young[300]);
	put_generator(scene, &scene->isolate.old[110]);
	scene->isolate.old[100] = scene->isolate.words[ISOLATE_FREE_MAP];
	scene->isolate.old[101] = smi(30);
	assert_tasks(scene, "tbw;");
	scene->isolate.words[ISOLATE_TOP] += KIB;
	assert_tasks(scene, "tbw;f;");
	task_scene_destroy(scene);
}

static void a_function_is_followed_into_the_old_generation(void **state)
{
	struct task_scene *scene = task_scene_create(v8_layout_of_version(NODE_24));

	put_generator(scene, &scene->isolate.young[100]);
	assert_tasks(scene, "tbw;f;");
	memcpy(&scene->isolate.old[100], &scene->isolate.young[100], sizeof(struct v8_generator));
	scene->isolate.young[100] = IN_ISOLATE(old[100]);
	record_of(scene, 1)[RECORD_BYTES_USED]++;
	collect(scene);
	assert_tasks(scene, "tbw;f;");
	task_scene_destroy(scene);
}

static void nothing_is_listed_during_a_collection(void **state)
{
	struct task_scene *scene = task_scene_create(v8_layout_of_version(NODE_24));

	scene->isolate.words[ISOLATE_STATE_POINTER + 9] = 1;
	assert_int_equal(vm_list_tasks(scene->scene->base.vm, &scene->tasks), VM_LOOK_AGAIN);
	task_scene_destroy(scene);
}

static void a_chain_that_leads_to_nonsense_is_cut(void **state)
{
	struct task_scene *scene = task_scene_create(v8_layout_of_version(NODE_24));
	struct fake_heap *heap = &scene->scene->heap;
	uint64_t promise = add_promise(heap, 0, 0);

	put_word(heap, promise, 24, scene->empty);
	put_word(heap, scene->generators[MAIN], offsetof(struct v8_generator, promise), promise);
	assert_tasks(scene, "tbw...;");
	task_scene_destroy(scene);
}

RUN(T(a_chain_is_listed_once_in_each_version),
    T(what_is_beyond_the_top_or_has_been_freed_is_not_listed),
    T(a_function_is_followed_into_the_old_generation), T(nothing_is_listed_during_a_collection),
    T(a_chain_that_leads_to_nonsense_is_cut))
