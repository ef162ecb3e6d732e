/* A made-up CPython process with one thread, for the unit tests and the fuzzer. */
#pragma once

#include "runtimes/cpython/process.h"
#include "unit/vm_scene.h"

/* BPF's walk needs the types that those supply. */
#include "runtimes/cpython_await.h"

#define SCENE_HEAP 0x100000
#define SCENE_HEAP_SIZE (64 * KIB)
#define SCENE_OBJECT_SIZE 256
#define SCENE_THREAD_ID 0x7f00
#define SCENE_INTERPRETER 0x4000
#define SCENE_INTERPRETER_SIZE (64 * KIB)
/* Minor versions. */
#define SCENE_OLDEST 9
#define SCENE_NEWEST 14

extern const struct runtime runtime_cpython;

struct scene {
	struct vm_scene base;
	struct cpython_walk walk;
	struct cpython_chain chain;
	struct cpython_build *build;
	struct cpython_capture capture;
	struct sample *sample;
	struct physical_stack stack;
	struct cached_frame entry; /* of all its frames */

	/* Addresses in the heap. The last two are the innermost. */
	uint64_t interpreter, other_thread, thread, text_type, bytes_type, frame, cframe;
	size_t used;
	uint8_t heap[SCENE_HEAP_SIZE];
};

static inline size_t read_scene_heap(void *source, uint64_t address, void *out, size_t size)
{
	const struct scene *scene = source;

	return vm_scene_read(scene->heap, SCENE_HEAP_SIZE, SCENE_HEAP, address, out, size);
}

static __always_inline bool cpython_read(struct cpython_walk *walk, void *out, __u32 size,
					 __u64 address)
{
	return read_scene_heap(CONTAINER_OF(walk, struct scene, walk), address, out, size) == size;
}

static inline void scene_put(struct scene *scene, uint64_t address, const void *bytes, size_t size)
{
	memcpy(scene->heap + (address - SCENE_HEAP), bytes, size);
}

static inline void scene_put_word(struct scene *scene, uint64_t address, uint64_t word)
{
	scene_put(scene, address, &word, sizeof(word));
}

static inline uint64_t scene_allocate(struct scene *scene, uint64_t type)
{
	uint64_t address = SCENE_HEAP + scene->used;

	scene->used += SCENE_OBJECT_SIZE;
	scene_put_word(scene, address + scene->build->layout.object_type, type);
	return address;
}

static inline uint64_t scene_add_text(struct scene *scene, const char *text)
{
	const struct cpython_layout *layout = &scene->build->layout;
	const uint64_t narrow_compact_ascii = 1 | 1 << 3 | 1 << 4;
	uint64_t string = scene_allocate(scene, scene->text_type);

	scene_put_word(scene, string + layout->object_length, strlen(text));
	scene_put_word(scene, string + layout->text_state,
		       narrow_compact_ascii << layout->text_kind_bit);
	scene_put(scene, string + layout->text_ascii_size, text, strlen(text));
	return string;
}

static inline uint64_t scene_add_code(struct scene *scene, const char *name)
{
	const struct cpython_layout *layout = &scene->build->layout;
	const uint8_t lines[] = { 0xd8, 1, 2, 0xe9, 0x45, 1 };
	uint64_t code = scene_allocate(scene, scene->capture.code_type);
	uint64_t bytes = scene_allocate(scene, scene->bytes_type);

	scene_put_word(scene, bytes + layout->object_length, sizeof(lines));
	scene_put(scene, bytes + layout->bytes_data, lines, sizeof(lines));
	scene_put_word(scene, code + layout->code_bytecode, bytes);
	scene_put_word(scene, code + layout->object_length, sizeof(lines) / 2);
	scene_put_word(scene, code + layout->code_first_line, 1);
	scene_put_word(scene, code + layout->code_lines, bytes);
	scene_put_word(scene, code + layout->code_name, scene_add_text(scene, name));
	scene_put_word(scene, code + layout->code_file, scene_add_text(scene, "a.py"));
	return code;
}

static inline void scene_push_frame(struct scene *scene, uint64_t code, uint8_t entry)
{
	const struct cpython_layout *layout = &scene->build->layout;
	uint64_t frame = scene_allocate(scene, 0);

	scene_put(scene, frame + layout->frame_entry, &entry, 1);
	scene_put_word(scene, frame + layout->frame_code, code);
	scene_put_word(scene, frame + layout->frame_previous, scene->frame);
	if (layout->code_instructions)
		scene_put_word(scene, frame + layout->frame_instruction,
			       code + layout->code_instructions);
	scene_put_word(scene,
		       layout->cframe_previous ? scene->cframe + layout->cframe_frame
					       : scene->thread + layout->thread_frame,
		       frame);
	scene->frame = frame;
}

static inline void scene_push_cframe(struct scene *scene)
{
	const struct cpython_layout *layout = &scene->build->layout;
	uint64_t cframe = scene_allocate(scene, 0);

	scene_put_word(scene, cframe + layout->cframe_previous, scene->cframe);
	scene_put_word(scene, scene->thread + layout->thread_frame, cframe);
	scene->cframe = cframe;
}

/* What the heap gets next, a _PyCFrame or an entry's marker, counts as that frame's stack. */
static inline void scene_push_physical(struct scene *scene, bool is_interpreter)
{
	struct physical_stack *stack = &scene->stack;
	uint64_t sp = is_interpreter ? SCENE_HEAP + scene->used : 0;

	array_add(&stack->frames);
	memmove(stack->frames.items + 1, stack->frames.items,
		(stack->frames.count - 1) * sizeof(*stack->frames.items));
	stack->frames.items[0] = (struct physical_frame){
		.where = { .entry = &scene->entry,
			   .address = is_interpreter ? SCENE_INTERPRETER : 0,
			   .is_in_module = true },
		.sp = sp,
		.cfa = sp + 2 * SCENE_OBJECT_SIZE,
	};
}

/*
 * From the root, a letter for each function: a capital if C calls it. `-` is a native frame.
 * Returns the last function's code object.
 */
static inline uint64_t scene_call(struct scene *scene, const char *calls)
{
	const struct cpython_layout *layout = &scene->build->layout;
	uint64_t code = 0;

	for (; *calls; calls++) {
		bool enters = *calls <= 'Z' || layout->minor <= 10;

		if (enters)
			scene_push_physical(scene, *calls != '-');
		if (*calls == '-')
			continue;
		if (enters && layout->cframe_previous)
			scene_push_cframe(scene);
		if (enters && layout->minor >= 12)
			scene_push_frame(scene, 0, CPYTHON_OWNED_BY_INTERPRETER);
		code = scene_add_code(scene, (char[]){ *calls, '\0' });
		scene_push_frame(scene, code, enters && layout->minor == 11);
	}
	return code;
}

/* The versions that describe themselves get 3.12's offsets, and the fields that set them apart. */
static inline struct cpython_layout scene_layout(unsigned minor)
{
	struct cpython_layout layout;

	cpython_layout_of_version(&layout, MIN(minor, 12u));
	layout.minor = (uint8_t)minor;
	if (minor >= 13)
		layout.cframe_previous = 0;
	if (minor >= 14) {
		layout.frame_copy = 64;
		layout.code_copies = 184;
	}
	return layout;
}

static inline void scene_add_runtime(struct scene *scene)
{
	const struct cpython_layout *layout = &scene->build->layout;
	struct cpython_symbols *symbols = &scene->build->symbols;

	scene->interpreter = scene_allocate(scene, 0);
	scene->other_thread = scene_allocate(scene, 0);
	symbols->runtime = scene_allocate(scene, 0);
	symbols->code_type = scene_allocate(scene, 0);
	scene->thread = scene_allocate(scene, 0);
	scene->text_type = scene_allocate(scene, 0);
	scene->bytes_type = scene_allocate(scene, 0);
	scene_put_word(scene, symbols->runtime + layout->runtime_interpreters, scene->interpreter);
	scene_put_word(scene, symbols->runtime + layout->runtime_interpreters + 8,
		       scene->interpreter);
	scene_put_word(scene, scene->interpreter + layout->interpreter_threads,
		       scene->other_thread);
	scene_put_word(scene, scene->other_thread + layout->thread_next, scene->thread);
	scene_put_word(scene, scene->thread + layout->thread_id, SCENE_THREAD_ID);
	scene_put_word(scene, symbols->code_type + layout->type_name,
		       scene_add_text(scene, "code") + layout->text_ascii_size);
	scene_put_word(scene, scene->text_type + layout->type_flags, 1 << 28);
	scene_put_word(scene, scene->bytes_type + layout->type_flags, 1 << 27);
}

static inline struct scene *scene_create(unsigned minor, struct vm_options options)
{
	const size_t room =
		(VM_SCENE_DEPTH + 2) * (sizeof(struct cpython_step) + sizeof(struct cpython_texts));
	struct scene *scene = alloc_one(struct scene);

	scene->sample = alloc_zeroed(1, sizeof(struct sample) + room);
	scene->stack.is_whole = true;
	scene->entry.owner = OWNER_IS_FILE;
	vm_scene_init(&scene->base, &runtime_cpython, options, NAMES_TIDY);
	scene->build = CONTAINER_OF(scene->base.build, struct cpython_build, shared);
	scene->build->layout = scene_layout(minor);
	scene->build->symbols.interpreter = SCENE_INTERPRETER;
	scene->build->symbols.interpreter_size = SCENE_INTERPRETER_SIZE;
	scene->build->sought_cold_part = true;
	scene_add_runtime(scene);
	vm_scene_attach(&scene->base, read_scene_heap, scene);
	memcpy(&scene->capture, scene->base.vm->capture.layout, sizeof(scene->capture));
	return scene;
}

static inline void scene_walk(struct scene *scene, struct cpython_step *steps)
{
	struct cpython_walk *walk = &scene->walk;
	enum cpython_outcome outcome = CPYTHON_GOES_ON;
	int turns = 4 * VM_SCENE_DEPTH;

	cpython_walk_begin(walk, &scene->capture, SCENE_THREAD_ID, walk->own_thread);
	while (outcome == CPYTHON_GOES_ON && turns-- > 0 && walk->count < VM_SCENE_DEPTH)
		outcome = cpython_walk_on(walk, &steps[walk->count]);
	scene->capture.asyncio = cpython_capture_of(cpython_process_of(scene->base.vm))->asyncio;
	if (outcome != CPYTHON_HAS_ENDED || !scene->capture.asyncio.task_coroutine)
		return;
	cpython_chain_init(&scene->chain, &scene->capture);
	cpython_chain_begin_running(&scene->chain, walk);
	while (turns-- > 0 && walk->count < VM_SCENE_DEPTH &&
	       cpython_chain_on(&scene->chain, walk, &steps[walk->count]) == CPYTHON_GOES_ON)
		;
}

/* Takes a sample as BPF does, which sends a function's texts only the first time that it sees it.
 */
static inline void scene_capture(struct scene *scene, bool sends_texts)
{
	struct sample_section *walked = (void *)scene->sample->data, *sent;
	struct cpython_step *steps = (void *)walked->bytes;
	struct cpython_walk *walk = &scene->walk;

	scene_walk(scene, steps);
	*walked = (struct sample_section){ .tag = CPYTHON_STEPS,
					   .size = walk->count * (uint32_t)sizeof(*steps) };
	sent = (void *)(walked->bytes + walked->size);
	*sent = (struct sample_section){ .tag = CPYTHON_TEXTS };
	for (size_t i = 0; i < walk->count; i++) {
		struct cpython_texts *texts = (void *)(sent->bytes + sent->size);

		if (steps[i].kind != CPYTHON_CALL)
			continue;
		texts->identity = steps[i].identity;
		if (cpython_read_texts(walk, texts, scene->capture.code_type) && sends_texts)
			sent->size += sizeof(*texts);
		steps[i].identity = texts->identity;
	}
	scene->sample->data_size = 2 * (uint32_t)sizeof(*sent) + walked->size + sent->size;
}

static inline void scene_destroy(struct scene *scene)
{
	vm_scene_deinit(&scene->base);
	array_free(&scene->stack.frames);
	free(scene->sample);
	free(scene);
}
