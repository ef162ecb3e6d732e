/* Adds tasks to a made-up CPython process: three of asyncio's in one chain, and a greenlet. */
#pragma once

#include "scene.h"

#define SCENE_POOL (SCENE_HEAP + SCENE_HEAP_SIZE - 16 * KIB)
#define SCENE_ARENAS (SCENE_POOL - SCENE_OBJECT_SIZE)
#define SCENE_FIELDS 16 /* the size of an object's head */
#define SCENE_TASK_COROUTINE 136
#define SCENE_TASK_NODE 160
#define SCENE_THREAD_TASKS 200
#define SCENE_THREAD_TASK 216

#define SCENE_WORDS(...) \
	(const uint64_t[]){ __VA_ARGS__ }, sizeof((const uint64_t[]){ __VA_ARGS__ })
#define scene_put_words(scene, address, ...) scene_put(scene, address, SCENE_WORDS(__VA_ARGS__))

/* A class takes the room of two objects. */
static inline uint64_t scene_add_type(struct scene *scene, const char *name, uint64_t size)
{
	const struct cpython_layout *layout = &scene->build->layout;
	uint64_t type = scene_allocate(scene, 0);

	scene_allocate(scene, 0);
	scene_put_words(scene, type + layout->type_name,
			scene_add_text(scene, name) + layout->text_ascii_size, size);
	return type;
}

static inline uint64_t scene_add_fields(struct scene *scene, uint64_t type, const void *fields,
					size_t size)
{
	uint64_t object = scene_allocate(scene, type);

	scene_put_word(scene, object, 1);
	scene_put(scene, object + SCENE_FIELDS, fields, size);
	return object;
}

#define scene_add_object(scene, type, ...) scene_add_fields(scene, type, SCENE_WORDS(__VA_ARGS__))

/* Makes a dict of what is at that address, unless it is one, and adds an entry. */
static inline void scene_set_item(struct scene *scene, uint64_t dict, const char *name,
				  uint64_t value)
{
	const struct cpython_layout *layout = &scene->build->layout;
	uint64_t count = cpython_read_word(&scene->walk, dict + SCENE_FIELDS);
	uint64_t keys = count ? cpython_read_word(&scene->walk, dict + layout->dict_keys)
			      : scene_allocate(scene, 0);
	bool is_old = layout->minor <= 10;

	scene_put_words(scene, dict + SCENE_FIELDS, count + 1, 0, keys);
	scene_put_word(scene, keys + 8, is_old ? 8 : 3 << 8);
	scene_put_word(scene, keys + (is_old ? 32 : 24), count + 1);
	scene_put_words(scene, keys + (is_old ? 48 : 40) + 24 * count, 0,
			scene_add_text(scene, name), value);
}

static inline uint64_t scene_add_instance(struct scene *scene, uint64_t type, uint64_t attribute)
{
	unsigned minor = scene->build->layout.minor;
	uint64_t values = scene_add_object(scene, 0, attribute) + SCENE_FIELDS;
	uint64_t dict = scene_add_object(scene, 0, 1, 0, 0, values);
	uint64_t instance = scene_add_object(scene, type, dict, attribute, attribute);

	if (minor == 11 || minor == 12)
		scene_put_word(scene, instance - 24, dict);
	return instance;
}

static inline uint64_t scene_frame_of(const struct scene *scene, uint64_t coroutine)
{
	const struct cpython_layout *layout = &scene->build->layout;

	return coroutine + (layout->minor <= 10 ? 96 : layout->generator_frame);
}

/* One that is suspended, with two values on its stack. */
static inline uint64_t scene_add_coroutine(struct scene *scene, uint64_t type, const char *name,
					   uint64_t value, uint64_t awaited)
{
	const struct cpython_layout *layout = &scene->build->layout;
	uint64_t code = scene_add_code(scene, name), coroutine = scene_allocate(scene, type);
	uint64_t frame = scene_frame_of(scene, coroutine);
	uint64_t values = frame + (layout->minor <= 10 ? 128 : layout->frame_values);

	scene_put_word(scene, frame + layout->frame_code, code);
	scene_put_words(scene, values, value, awaited);
	if (layout->minor <= 10) {
		scene_put_word(scene, coroutine + layout->generator_frame, frame);
		scene_put_word(scene, frame + 64, values);
		scene_put_word(scene, frame + layout->frame_saved_stack,
			       layout->minor == 9 ? values + 16 : 2);
		return coroutine;
	}
	scene_put(scene, coroutine + layout->generator_state, &(int8_t){ -1 }, 1);
	scene_put_word(scene, frame + layout->frame_instruction, code + layout->code_instructions);
	scene_put_word(scene, frame + layout->frame_top, layout->minor >= 14 ? values + 16 : 2);
	return coroutine;
}

/* `group` has a child in its body, `gather`, which gathers `leaf`. That awaits `inner`. */
static inline void scene_add_chain(struct scene *scene, uint64_t globals, uint64_t task_type,
				   uint64_t tasks[3])
{
	const struct cpython_layout *layout = &scene->build->layout;
	uint64_t loop = scene_allocate(scene, 0), type = scene_add_type(scene, "coroutine", 0);

	for (int i = 0; i < 3; i++)
		tasks[i] = scene_add_object(scene, task_type, loop);

	uint64_t group = scene_add_instance(scene, scene_add_type(scene, "TaskGroup", 0), tasks[2]);
	uint64_t method = scene_add_object(scene, scene_add_type(scene, "method", 0), 0, group);
	uint64_t wakeup = scene_add_object(
		scene, scene_add_type(scene, "builtin_function_or_method", 0), 0, tasks[1]);
	uint64_t future =
		scene_add_object(scene, scene_add_type(scene, "_GatheringFuture", 0), loop, wakeup);
	uint64_t function = scene_add_object(scene, scene_add_type(scene, "function", 0), 0);
	uint64_t inner = scene_add_coroutine(scene, type, "inner", 0, 0);

	scene_put_word(scene, function + layout->function_globals, globals);
	scene_put_word(scene, function + layout->function_closure,
		       scene_add_object(scene, 0, 1, scene_add_object(scene, 0, future)));
	scene_put_word(scene, tasks[0] + SCENE_FIELDS + 8, function);
	scene_put_word(scene, tasks[1] + SCENE_FIELDS + 8, method);
	scene_put_word(scene, tasks[0] + SCENE_TASK_COROUTINE,
		       scene_add_coroutine(scene, type, "leaf", 0, inner));
	scene_put_words(scene, tasks[1] + SCENE_TASK_COROUTINE - 8, future,
			scene_add_coroutine(scene, type, "gather", 0, 0));
	scene_put_word(scene, tasks[2] + SCENE_TASK_COROUTINE,
		       scene_add_coroutine(scene, type, "group", method, 0));
}

/* From 3.14 the reader would need a file to learn this from. */
static inline void scene_link_tasks(struct scene *scene, uint64_t globals,
				    struct cpython_task_lists lists, const uint64_t tasks[3])
{
	struct cpython_process *python = cpython_process_of(scene->base.vm);
	const uint64_t heads[] = { scene->interpreter, scene->other_thread, scene->thread };

	for (int i = 0; i < 3; i++) {
		uint64_t head = heads[i] + SCENE_THREAD_TASKS, node = tasks[i] + SCENE_TASK_NODE;

		scene_put_words(scene, head, node, node);
		scene_put_words(scene, node, head, head);
	}
	lists.task_node = SCENE_TASK_NODE;
	lists.interpreter_head = lists.thread_head = SCENE_THREAD_TASKS;
	python->asyncio = lists;
	cpython_capture_of(python)->asyncio =
		(struct cpython_asyncio){ globals, 0, SCENE_THREAD_TASK, SCENE_TASK_COROUTINE };
}

/* Returns the task that BPF would start from, if its coroutine were running. */
static inline uint64_t scene_add_asyncio(struct scene *scene, uint64_t modules)
{
	unsigned minor = scene->build->layout.minor;
	uint64_t size = SCENE_TASK_COROUTINE + (minor <= 10 ? 32 : minor <= 12 ? 40 : 24);
	uint64_t task_type = scene_add_type(scene, "_asyncio.Task", size), tasks[3];
	uint64_t globals = scene_allocate(scene, 0), table = scene_allocate(scene, 0);
	uint64_t set = scene_add_object(scene, scene_add_type(scene, "set", 0), 3, 3, 7, table);
	uint64_t current = scene_allocate(scene, 0);

	scene_add_chain(scene, globals, task_type, tasks);
	for (uint64_t i = 0; i < 3; i++)
		scene_put_word(scene, table + 16 * i, scene_add_object(scene, 0, tasks[i]));
	scene_set_item(scene, current, "loop", tasks[0]);
	scene_put_word(scene, scene->thread + SCENE_THREAD_TASK, tasks[0]);
	scene_set_item(scene, globals, "_CTask", task_type);
	scene_set_item(scene, globals, "_current_tasks", current);
	scene_set_item(scene, globals, minor >= 12 ? "_scheduled_tasks" : "_all_tasks",
		       scene_add_instance(scene, 0, set));
	scene_set_item(scene, modules, "asyncio.tasks", scene_add_object(scene, 0, globals));
	if (minor >= 14)
		scene_link_tasks(scene, globals,
				 (struct cpython_task_lists){ .task_type = task_type, .set = set },
				 tasks);
	return tasks[0];
}

/* The pool has blocks of 64 bytes. sys.modules is in the first, and the greenlet in the second. */
static inline void scene_add_greenlet(struct scene *scene, uint64_t modules)
{
	const struct cpython_layout *layout = &scene->build->layout;
	uint64_t pool_size = layout->minor >= 10 ? 16 * KIB : 4 * KIB;
	uint64_t type = scene_add_type(scene, "greenlet", 40), globals = scene_allocate(scene, 0);
	uint64_t frame = scene_allocate(scene, scene_add_type(scene, "frame", 0));
	uint64_t call = layout->minor <= 10 ? frame : scene_allocate(scene, 0);
	uint64_t state = scene_allocate(scene, 0);

	scene_put_word(scene, call + layout->frame_code, scene_add_code(scene, "green"));
	if (call != frame)
		scene_put_word(scene, frame + layout->frame_object_frame, call);
	scene_put_word(scene, state + 104, frame);
	scene_put_words(scene, modules + 64, 1, type, 0, 0, state);
	scene_put_words(scene, SCENE_POOL, 2, 0, 0, 0, 3ULL << 32, (pool_size - 64) << 32 | 176);
	scene_put_words(scene, SCENE_ARENAS, SCENE_POOL, SCENE_POOL + pool_size, 64ULL << 32);
	scene_put_word(scene, scene->interpreter + 240, SCENE_ARENAS);
	scene_set_item(scene, globals, "greenlet", type);
	scene_set_item(scene, modules, "greenlet", scene_add_object(scene, 0, globals));
	scene_set_item(scene, modules, "gevent", scene_add_object(scene, 0, globals));
}

/* Unless `running_code` is 0, the innermost task is running, and that is its first call's code. */
static inline void scene_add_tasks(struct scene *scene, uint64_t running_code)
{
	struct cpython_layout *layout = &scene->build->layout;
	const uint64_t modules = SCENE_POOL + 64;

	layout->interpreter_modules = 232;
	scene_put_word(scene, scene->interpreter + layout->interpreter_modules, modules);
	scene_add_greenlet(scene, modules);

	uint64_t task = scene_add_asyncio(scene, modules);
	uint64_t coroutine = cpython_read_word(&scene->walk, task + SCENE_TASK_COROUTINE);

	if (!running_code)
		return;
	scene_put_word(scene, coroutine + layout->generator_caller, scene->thread + 128);
	scene_put_word(scene, scene_frame_of(scene, coroutine) + layout->frame_code, running_code);
}
