/* Which isolates share what the V8 reader has read of a script, and how it counts lines. */
#include <fcntl.h>

#include "scene_asserts.h"

#define MAPPED ((struct vm_options){ .with_lines = true })
/* strings.c reads this many units at a time. */
#define CHUNK (64 * KIB)
#define LARGE (256 * KIB)

/* No real script's function changes its name. Here it shows whether the function is read again. */
static void rename_fast(struct scene *scene)
{
	put_bytes(&scene->heap, scene->fast_name, 16, "anew", 4);
}

static void drop_map(struct scene *scene)
{
	put_word(&scene->heap, scene->script, scene->heap.layout.script_source_url + WORD_SIZE,
		 scene->heap.undefined);
}

/* Its one sample has been resolved. */
static struct scene *start(const char *script_name, bool has_map)
{
	struct scene *scene = scene_create(v8_layout_of_version(4), MAPPED);

	put_word(&scene->heap, scene->script, V8_SCRIPT_NAME, add_text(&scene->heap, script_name));
	if (!has_map)
		drop_map(scene);
	assert_has(scene, ";fast ");
	rename_fast(scene);
	return scene;
}

/* Goes on in a new process with the same memory. The caller ends the VM that this returns. */
static struct vm *move_to_process(struct scene *scene, uid_t user)
{
	struct vm_scene *base = &scene->base;
	struct vm *before = base->vm;
	struct proc proc = base->process->proc;

	proc.rights.user.uid = user;
	base->process = process_create(&proc, &base->clock, base->process->serial + 1, 0);
	scene_attach(scene);
	return before;
}

static void end_process(struct scene *scene, struct vm *vm)
{
	struct tracker_observer *observer = &scene->base.resolver.observer;
	struct process *process = vm->process;

	observer->on_release(observer, process);
	vm_destroy(vm);
	process_release(process);
}

/* Destroys the scene. */
static void assert_next_process_has(struct scene *scene, uid_t user, const char *part)
{
	end_process(scene, move_to_process(scene, user));
	assert_has(scene, part);
	scene_destroy(scene);
}

TEST(any_number_of_threads_share_a_scripts_functions_and_its_map)
{
	struct scene *scene = start("/app/a.js", true);
	size_t map_bytes = scene->base.context.source_map_bytes;

	for (uint32_t turn = 0; turn < 200; turn++) {
		scene->sample->tid = 2 + turn % 100;
		assert_has(scene,
			   ";whole a.ts:11 [interpreted]@12;base a.ts:12 [baseline]@13;fast ");
	}
	assert_int_equal(scene->base.context.source_map_bytes, map_bytes);
	scene_destroy(scene);
}

TEST(a_thread_is_not_given_another_threads_script_of_that_number_and_place)
{
	struct scene *scene = start("/app/a.js", false);

	put_word(&scene->heap, scene->script, V8_SCRIPT_NAME, add_text(&scene->heap, "/app/b.js"));
	scene->sample->tid += 32;
	assert_has(scene, ";anew b.js:3");
	scene_destroy(scene);
}

TEST(the_processes_of_one_user_share_a_scripts_functions)
{
	assert_next_process_has(start("/app/a.js", false), 0, ";fast a.js:3 [turbofan]@3");
}

TEST(another_users_process_reads_its_own_functions)
{
	assert_next_process_has(start("/app/a.js", false), 1000, ";anew a.js:3");
}

TEST(another_containers_process_reads_its_own_functions)
{
	struct scene *scene = start("/app/a.js", false);

	scene->sample->cgroup++;
	assert_next_process_has(scene, 0, ";anew a.js:3");
}

TEST(processes_share_no_evaluated_script)
{
	assert_next_process_has(start("", false), 0, ";anew ");
}

TEST(processes_share_no_script_that_has_a_source_map)
{
	assert_next_process_has(start("/app/a.js", true), 0, ";anew a.ts:13");
}

TEST(a_text_that_is_compiled_with_another_number_of_functions_is_not_shared)
{
	struct scene *scene = start("/app/a.js", false);

	put_word(&scene->heap, scene->functions, V8_ARRAY_LENGTH, smi(FUNCTIONS + 1));
	scene->sample->tid++;
	assert_has(scene, ";anew a.js:3");
	scene_destroy(scene);
}

static void set_source(struct scene *scene, uint64_t string)
{
	put_word(&scene->heap, scene->script, V8_SCRIPT_SOURCE, string);
}

/* Loads a script that differs from the first only in the name of one function. */
static void load_variant(struct scene *scene, int id, const char *name, char *text, size_t length)
{
	scene_load_script(scene, id, name);
	drop_map(scene);
	rename_fast(scene);
	*strstr(text, "fast") = 'l';
	set_source(scene, add_long_text(&scene->heap, text, length, 1));
}

TEST(two_isolates_on_one_thread_do_not_share_a_script_by_its_number)
{
	struct scene *scene = start("/app/a.js", false);
	char text[] = SCENE_SOURCE;

	add_isolate(scene);
	load_variant(scene, 7, "/app/a.js", text, strlen(text));
	assert_has(scene, ";anew a.js:3");
	scene_destroy(scene);
}

TEST(a_large_file_is_read_for_one_thread_only_unless_a_thread_loads_it_again)
{
	struct scene *scene = scene_create(v8_layout_of_version(4), GENERATED);
	struct proc *proc = &scene->base.process->proc;
	AUTO_FREE char *name = realpath("/proc/self/exe", NULL);
	AUTO_FREE char *text = memcpy(alloc_zeroed(1, LARGE), SCENE_SOURCE, sizeof(SCENE_SOURCE));

	proc->root = open("/", O_PATH | O_CLOEXEC);
	proc->rights = rights_of_user((struct user){ getuid(), getgid() });
	proc->program_start = UINT64_MAX;
	put_word(&scene->heap, scene->script, V8_SCRIPT_NAME, add_text(&scene->heap, name));
	set_source(scene, add_long_text(&scene->heap, text, LARGE, 1));
	assert_has(scene, ";fast ");

	/* Now it cannot be read. */
	scene->heap.outside_size = 0;
	scene->sample->tid++;
	assert_has(scene, ";fast ");

	/* A program can patch the text, and compile it again under its file's name. */
	load_variant(scene, 8, name, text, LARGE);
	assert_has(scene, ";anew ");
	scene_destroy(scene);
}

TEST(no_process_points_into_the_builds_cache_once_that_is_emptied)
{
	struct scene *scene = start("/app/a.js", false);
	struct vm *first = move_to_process(scene, 0);

	assert_has(scene, ";fast a.js:3 [turbofan]");
	arena_take(&scene->base.build->cache.arena, 65 * MIB);
	vm_observe(first, scene->sample, true);
	assert_has(
		scene,
		";anew a.js:3 [turbofan]@3;t𝒳é a.js:4 [inlined]@5;spin [liftoff]@0;Builtin:Exec");
	end_process(scene, first);
	scene_destroy(scene);
}

TEST(a_scripts_table_of_functions_is_paid_for_from_the_allowance)
{
	struct scene *scene = scene_create(v8_layout_of_version(4), GENERATED);

	put_word(&scene->heap, scene->functions, V8_ARRAY_LENGTH, smi(INT32_MAX));
	scene->base.vm->memory.allowance = 0;
	scene_resolve(scene);
	assert_true(scene->base.build->cache.arena.bytes < 2 * MIB);
	scene_destroy(scene);
}

/* Puts `ending` at `at` in a text, where lines must then start at `at` plus each of `starts`. */
static void assert_lines(const char *ending, size_t at, size_t width, const uint32_t *starts,
			 size_t count)
{
	AUTO_FREE struct fake_heap *fake = alloc_one(struct fake_heap);
	struct vm_memory memory = { .read = read_fake_heap, .source = fake, .allowance = MIB };
	struct v8_heap heap = { .memory = &memory, .layout = &fake->layout };
	AUTO_FREE uint8_t *units = alloc_zeroed(CHUNK + 8, width);
	struct v8_script script = { 0 };
	struct v8_object object;

	for (size_t i = 0; ending[i]; i++)
		units[(at + i) * width] = (uint8_t)ending[i];
	fake_heap_init(fake, v8_layout_of_version(0));

	uint64_t pointer = add_object(fake, fake->layout.types.script, 136);

	put_word(fake, pointer, V8_SCRIPT_SOURCE, add_long_text(fake, units, CHUNK + 8, width));
	assert_true(v8_read_object(&heap, pointer, &object));
	assert_true(v8_script_read_text(&heap, &object, &script));
	assert_int_equal(script.line_starts.count, 1 + count);
	for (size_t i = 0; i < count; i++)
		assert_int_equal(script.line_starts.items[1 + i], at + starts[i]);
	array_free(&script.line_starts);
}

TEST(each_line_ending_counts_once_wherever_a_chunk_ends)
{
	static const struct {
		const char *text;
		size_t count;
		uint32_t starts[2];
	} endings[] = {
		{ "\n", 1, { 1 } },	  { "\r", 1, { 1 } },	     { "\r\n", 1, { 2 } },
		{ "\n\r", 2, { 1, 2 } },  { "\r\r\n", 2, { 1, 3 } }, { "\r\n\n", 2, { 2, 3 } },
		{ "\r \n", 2, { 1, 3 } },
	};
	const size_t places[] = { 0, CHUNK - 3, CHUNK - 2, CHUNK - 1, CHUNK };

	for (size_t width = 1; width <= 2; width++)
		for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
			for (size_t j = 0; j < ARRAY_SIZE(places); j++)
				assert_lines(endings[i].text, places[j], width, endings[i].starts,
					     endings[i].count);
}

RUN(T(any_number_of_threads_share_a_scripts_functions_and_its_map),
    T(a_thread_is_not_given_another_threads_script_of_that_number_and_place),
    T(the_processes_of_one_user_share_a_scripts_functions),
    T(another_users_process_reads_its_own_functions),
    T(another_containers_process_reads_its_own_functions), T(processes_share_no_evaluated_script),
    T(processes_share_no_script_that_has_a_source_map),
    T(a_text_that_is_compiled_with_another_number_of_functions_is_not_shared),
    T(two_isolates_on_one_thread_do_not_share_a_script_by_its_number),
    T(a_large_file_is_read_for_one_thread_only_unless_a_thread_loads_it_again),
    T(no_process_points_into_the_builds_cache_once_that_is_emptied),
    T(a_scripts_table_of_functions_is_paid_for_from_the_allowance),
    T(each_line_ending_counts_once_wherever_a_chunk_ends))
