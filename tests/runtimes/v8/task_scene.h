/*
 * The scene's heap as the one old page of an isolate, with two more pages beside it. A suspended
 * tiny() is awaited by base(), through a `then`, and that by main().
 */
#pragma once

#include "runtimes/v8/tasks.h"
#include "scene.h"

#define TASK_SCENE_TID 7

/* It lies at OUTSIDE_BASE. */
struct fake_isolate {
	uint64_t words[512];
	uint64_t collector[V8_HEAP_WORDS];
	uint64_t records[3][48]; /* of the scene's page, the other old one and the young one */
	uint64_t unused[V8_PAGE_SIZE / 8 - 512 - V8_HEAP_WORDS - 3 * 48];
	uint64_t old[V8_PAGE_SIZE / 8];
	uint64_t young[512];
};

enum {
	ISOLATE_TOP = 24,
	ISOLATE_STATE_POINTER = 40,
	ISOLATE_FREE_MAP = 70,
	ISOLATE_SCRIPTS = 80,
	RECORD_BYTES_USED = 5,
	RECORD_NEXT = 20,
};

struct task_scene {
	struct scene *scene;
	struct fake_isolate isolate;
	struct vm_tasks tasks;
	uint64_t empty;			/* array */
	uint64_t generators[FUNCTIONS]; /* by function; fast() has none */
};

#define IN_ISOLATE(member) (OUTSIDE_BASE + offsetof(struct fake_isolate, member))

static inline struct v8_process *task_scene_process(const struct task_scene *scene)
{
	return CONTAINER_OF(scene->scene->base.vm, struct v8_process, vm);
}

static inline uint64_t add_closure(struct fake_heap *heap, uint64_t shared, uint64_t variable)
{
	uint64_t closure = add_object(heap, heap->layout.types.function, 56);
	uint64_t context = add_object(heap, heap->layout.types.fixed_array, 48);

	put_word(heap, context, 32, variable);
	put_word(heap, closure, heap->layout.function_shared, shared);
	put_word(heap, closure, heap->layout.function_shared + 8, context);
	return closure;
}

/* It is pending. With no `handler` it has no reaction. */
static inline uint64_t add_promise(struct fake_heap *heap, uint64_t handler, uint64_t derived)
{
	uint64_t promise = add_object(heap, heap->layout.types.promise, 40);
	uint64_t reaction = add_object(heap, heap->layout.types.reaction, 48);

	put_word(heap, reaction, heap->layout.reaction_handler, handler);
	put_word(heap, reaction, heap->layout.reaction_handler + 8, derived);
	put_word(heap, promise, 24, handler ? reaction : 0);
	return promise;
}

static inline uint64_t add_awaited_promise(struct fake_heap *heap, uint64_t awaiter)
{
	uint64_t builtin = add_object(heap, heap->layout.types.shared, 72);

	return add_promise(heap, add_closure(heap, builtin, awaiter), 0);
}

static inline struct v8_generator make_generator(struct task_scene *scene, int function,
						 uint64_t promise)
{
	struct fake_heap *heap = &scene->scene->heap;

	return (struct v8_generator){
		.map = add_map(heap, heap->layout.types.async_function),
		.properties = scene->empty,
		.elements = scene->empty,
		.function = add_closure(heap, scene->scene->shared[function], 0),
		.position = smi(heap->layout.bytecode_data - 1 + 3),
		.registers = scene->empty,
		.promise = promise,
	};
}

static inline void add_generator(struct task_scene *scene, int function, uint64_t promise)
{
	struct v8_generator generator = make_generator(scene, function, promise);

	scene->generators[function] =
		add_memory(&scene->scene->heap, &generator, sizeof(generator)) + 1;
}

/* Where a page starts with its record, the record is there too, and the links lead to that. */
static inline uint64_t record_address(const struct task_scene *scene, size_t page)
{
	const uint64_t pages[] = { HEAP_BASE, IN_ISOLATE(old), IN_ISOLATE(young) };

	return scene->scene->heap.layout.has_page_records
		       ? IN_ISOLATE(records) + page * sizeof(*scene->isolate.records)
		       : pages[page];
}

static inline uint64_t *record_of(struct task_scene *scene, size_t page)
{
	uint64_t *const starts[] = { (uint64_t *)scene->scene->heap.bytes, scene->isolate.old,
				     scene->isolate.young };

	return scene->scene->heap.layout.has_page_records ? scene->isolate.records[page]
							  : starts[page];
}

static inline void add_pages(struct task_scene *scene)
{
	uint64_t *const starts[] = { (uint64_t *)scene->scene->heap.bytes, scene->isolate.old,
				     scene->isolate.young };
	const uint64_t ends[] = { HEAP_BASE + HEAP_SIZE, IN_ISOLATE(old) + 4 * KIB,
				  IN_ISOLATE(young) + sizeof(scene->isolate.young) };
	bool is_apart = scene->scene->heap.layout.has_page_records;

	for (size_t page = 0; page < ARRAY_SIZE(starts); page++) {
		starts[page][1] = is_apart ? record_address(scene, page) : 0;
		starts[page][!is_apart] = page == 2 ? 1 << 4 : 0;
		record_of(scene, page)[2] = IN_ISOLATE(collector);
		record_of(scene, page)[4] = ends[page];
	}
	record_of(scene, 0)[RECORD_NEXT] = record_address(scene, 1);
	record_of(scene, 1)[RECORD_NEXT + 1] = record_address(scene, 0);
}

static inline void add_roots(struct task_scene *scene)
{
	struct fake_heap *heap = &scene->scene->heap;
	uint64_t *words = scene->isolate.words;
	uint64_t *top = heap->layout.has_late_top ? &words[490] : &words[ISOLATE_TOP];

	words[1] = words[ISOLATE_STATE_POINTER] = OUTSIDE_BASE;
	words[30] = heap->layout.state_pointer > 1 ? OUTSIDE_BASE : 0;
	for (int size = 0; size < 3; size++) {
		words[ISOLATE_FREE_MAP + size] = add_map(heap, 1);
		put_int(heap, words[ISOLATE_FREE_MAP + size], 8, size);
	}
	words[ISOLATE_SCRIPTS] = scene->scene->script_list;
	top[-1] = IN_ISOLATE(young) + KIB;
	top[0] = top[1] = IN_ISOLATE(young) + 2 * KIB;
}

static inline struct task_scene *task_scene_create(const struct v8_layout *version)
{
	struct task_scene *scene = alloc_one(struct task_scene);

	scene->scene = scene_create(version,
				    (struct vm_options){ .with_lines = true, .with_tasks = true });

	struct fake_heap *heap = &scene->scene->heap;
	struct v8_process *v8 = task_scene_process(scene);

	heap->outside = &scene->isolate;
	heap->outside_size = sizeof(scene->isolate);
	scene->empty = add_object(heap, heap->layout.types.fixed_array, 16);
	add_generator(scene, MAIN, add_promise(heap, 0, 0));
	add_generator(scene, BASE, add_awaited_promise(heap, scene->generators[MAIN]));
	add_generator(scene, TINY,
		      add_promise(heap, add_closure(heap, scene->scene->shared[FAST], 0),
				  add_awaited_promise(heap, scene->generators[BASE])));
	add_pages(scene);
	add_roots(scene);
	v8->vm.process->proc.pid = TASK_SCENE_TID;
	v8->scripts.list = ISOLATE_SCRIPTS * WORD_SIZE - V8_ROOT_BIAS;
	v8_enter_thread(v8, (struct v8_thread){ .tid = TASK_SCENE_TID,
						.root = OUTSIDE_BASE + V8_ROOT_BIAS });
	v8_tasks_meet(v8);
	return scene;
}

static inline void task_scene_destroy(struct task_scene *scene)
{
	vm_tasks_deinit(&scene->tasks);
	scene_destroy(scene->scene);
	free(scene);
}
