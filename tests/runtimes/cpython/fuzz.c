/*
 * The CPython reader and BPF's walk, on a hostile heap.
 *
 * The input is a version and options, and then changes to a made-up heap, to its physical stack and
 * to the offsets that a build describes. Some come between a sample and the reader's look at it.
 * With one option the heap has tasks too, which are listed, and a GIL is sought in it.
 */
#include "fuzz/fuzz.h"
#include "task_scene.h"

#define MOST_SAMPLES 4

static void change_heap(struct scene *scene, uint8_t kind, uint16_t place, uint16_t number)
{
	const uint64_t words[] = { SCENE_HEAP + number % scene->used / SCENE_OBJECT_SIZE *
							SCENE_OBJECT_SIZE,
				   SCENE_HEAP + number % (SCENE_HEAP_SIZE + KIB), number,
				   (uint64_t)(int16_t)number << (kind & 32) };
	size_t offset = place >= SCENE_ARENAS - SCENE_HEAP
				? SCENE_ARENAS - SCENE_HEAP + place % (2 * SCENE_OBJECT_SIZE)
				: place % scene->used;

	if (kind & 4)
		scene->heap[offset] = (uint8_t)number;
	else
		scene_put_word(scene, SCENE_HEAP + offset / 8 * 8, words[kind & 3]);
}

static void change_stack(struct scene *scene, uint16_t place, uint16_t number)
{
	size_t index = place % scene->stack.frames.count;
	struct cached_pc *where = &scene->stack.frames.items[index].where;

	where->address = number & 1 ? SCENE_INTERPRETER : 0;
	where->is_in_module = number & 2;
	where->is_in_jit_code = number & 4;
	scene->stack.is_whole = number & 8;
	if (number & 16)
		scene->stack.frames.count = index + 1;
}

static void change_layout(struct scene *scene, uint16_t place, uint16_t number)
{
	const size_t first = offsetof(struct cpython_layout, thread_next);
	const size_t end = offsetof(struct cpython_layout, code_copies) + 1;
	struct cpython_layout layout = scene->build->layout;

	((uint8_t *)&layout)[first + place % (end - first)] = (uint8_t)number;
	layout.cframe_frame = layout.cframe_previous = layout.code_bytecode = 0;
	if (layout.minor >= 13 && cpython_layout_is_aligned(&layout))
		scene->capture.layout = scene->build->layout = layout;
}

/* Makes changes up to one that is marked as the last. */
static void change(struct scene *scene, struct cursor *input)
{
	for (uint8_t kind = 0; kind < 0xc0 && cursor_left(input);) {
		kind = cursor_u8(input);

		uint16_t place = cursor_u16(input), number = cursor_u16(input);

		if ((kind & 31) == 31)
			change_layout(scene, place, number);
		else if ((kind & 31) == 30)
			change_stack(scene, place, number);
		else
			change_heap(scene, kind, place, number);
	}
}

static void check_line(const struct vm_line *line, void *context)
{
	int64_t *last = context;

	CHECK(line->offset > *last && line->number <= INT32_MAX);
	*last = line->offset;
}

static void check_frame(struct scene *scene, const struct vm_frame *frame)
{
	CHECK(!frame->function || frame->function->name);
	CHECK(!frame->line ||
	      (frame->function && !strcmp(frame->function->start.path, frame->file)));
	if (!frame->code)
		return;
	CHECK(frame->offset < frame->code->size);
	vm_list_lines(scene->base.vm, frame->code, check_line, &(int64_t){ -1 });
}

static void check_tasks(struct scene *scene, struct vm_tasks *tasks)
{
	struct vm *vm = scene->base.vm;
	struct vm_lock lock;
	size_t end = 0;

	tasks->calls.count = tasks->all.count = 0;
	vm->memory.allowance = 4 * MIB;
	vm->reader->list_tasks(vm, tasks);
	for (EACH(task, &tasks->all)) {
		CHECK(task->weight && task->end >= end);
		end = task->end;
	}
	CHECK(end == tasks->calls.count);
	for (EACH(call, &tasks->calls))
		check_frame(scene, call);
	if (vm->reader->find_lock(vm, scene->sample, scene->build->symbols.runtime + 224, &lock))
		vm->reader->holds_lock(vm, scene->sample,
				       &(struct vm_lock_owner){ &lock, { scene->thread, 1 }, 1 });
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	unsigned minor = SCENE_OLDEST + cursor_u8(&input) % (SCENE_NEWEST + 1 - SCENE_OLDEST);
	uint8_t flags = cursor_u8(&input);
	struct scene *scene = scene_create(minor, (struct vm_options){ .with_lines = flags & 1,
								       .with_code = flags & 2,
								       .with_tasks = flags & 64 });
	struct vm_tasks tasks = { 0 };

	/* A full allowance takes a second under the sanitizers. */
	scene->base.vm->memory.allowance = 0;

	uint64_t code = scene_call(scene, "-Ab--Cde-");

	if (flags & 64)
		scene_add_tasks(scene, flags & 128 ? code : 0);
	for (int i = 0; i < MOST_SAMPLES && cursor_left(&input); i++) {
		change(scene, &input);
		if (flags & 64)
			check_tasks(scene, &tasks);
		scene_capture(scene, flags & 4 << i);
		change(scene, &input);
		vm_scene_expand(&scene->base, scene->sample, &scene->stack);
		for (size_t j = 0; j < scene->base.depth; j++)
			check_frame(scene, &scene->base.frames[j]);
		for (EACH(call, &scene->base.vm->merge.awaiters))
			check_frame(scene, call);
	}
	vm_tasks_deinit(&tasks);
	scene_destroy(scene);
	return 0;
}
