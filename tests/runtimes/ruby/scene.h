/*
 * A made-up Ruby process, for the unit tests and the fuzzer.
 *
 * Its sample is taken by the real capture, as that of a waiting thread is.
 */
#pragma once

#include <sys/mman.h>

#include "base/cleanup.h"
#include "runtimes/ruby/process.h"
#include "sampler/thread_copy.h"
#include "unit/vm_scene.h"

#define SCENE_HEAP 0x80000
#define SCENE_HEAP_SIZE (32 * KIB)
#define SCENE_MOST_FRAMES 16
#define SCENE_CAPACITY (64 * KIB)
#define SCENE_CODE 0x10000
#define SCENE_FUNCTION_SIZE 0x100
/* Of physical frames: native, interpreter, executor, the caller of C methods, and compiled. */
#define SCENE_KINDS "niesc"
#define SCENE_NAME_ID 0x1230

extern const struct runtime runtime_ruby;

struct scene {
	struct vm_scene base;
	struct elf_file file;
	struct elf_extent data;
	struct ruby_build *build;
	const struct ruby_layout *layout;
	struct sample *sample;
	uint64_t used; /* the end of what has been put on the heap */
	uint64_t thread_pointer, context, symbols, next_id;
	uint64_t heap[SCENE_HEAP_SIZE / WORD_SIZE];
};

static inline uint64_t *scene_at(struct scene *scene, uint64_t address)
{
	return &scene->heap[(address - SCENE_HEAP) / WORD_SIZE];
}

static inline uint64_t scene_put(struct scene *scene, const void *bytes, size_t size)
{
	uint64_t address = scene->used;

	if (bytes)
		memcpy(scene_at(scene, address), bytes, size);
	scene->used += ALIGN_UP(size, WORD_SIZE);
	return address;
}

#define SCENE_WORDS(scene, ...) \
	scene_put(scene, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

static inline uint64_t scene_string(struct scene *scene, const char *text)
{
	uint64_t bytes = scene_put(scene, text, strlen(text));

	return SCENE_WORDS(scene, RUBY_TYPE_STRING | RUBY_STRING_IS_APART, 0, strlen(text), bytes,
			   0);
}

static inline uint64_t scene_name_id(struct scene *scene, uint64_t serial, const char *name)
{
	uint64_t string = scene_string(scene, name);

	scene_at(scene, scene->symbols)[2 * serial] = string;
	return serial << 4;
}

/* The symbol table lies in the file's data, and so does the pointer to the VM of 3.2. */
static inline void scene_add_globals(struct scene *scene)
{
	scene->symbols = scene_put(scene, NULL, 2 * 512 * WORD_SIZE);
	scene->next_id = 300;
	scene_name_id(scene, '+', "+");
	scene_name_id(scene, SCENE_NAME_ID >> 4, "__classpath__");

	uint64_t chunk = SCENE_WORDS(scene, RUBY_TYPE_ARRAY, 0, 1024, 0, scene->symbols);
	uint64_t chunks = SCENE_WORDS(scene, RUBY_TYPE_ARRAY | RUBY_ARRAY_IS_EMBEDDED | 1 << 15, 0,
				      chunk, 0, 0);
	uint64_t shapes = SCENE_WORDS(scene, 0, 0, 0, 0xffffffffULL << 32, 0, SCENE_NAME_ID, 1, 0);
	uint64_t vm = SCENE_WORDS(scene, 0, shapes, shapes);

	scene->data = (struct elf_extent){ .address = SCENE_WORDS(scene, vm, 512, chunk, chunks),
					   .size = 4 * WORD_SIZE };
	scene->build->vm_pointer = scene->data.address;
}

/* `attribute` is its name, or for a singleton class its object. */
static inline uint64_t scene_class(struct scene *scene, uint64_t attribute, bool is_singleton)
{
	const struct ruby_layout *layout = scene->layout;
	const uint8_t *hops = is_singleton ? layout->to_attached : layout->to_name;
	uint64_t class = scene_put(scene, NULL, 160), at = class;

	*scene_at(scene, class) =
		RUBY_TYPE_CLASS | is_singleton << layout->singleton_bit | 1ULL << 32;
	for (int i = 0; i + 1 < layout->hops; i++) {
		/* As a hash table this has one entry, and as that entry it has the name's key. */
		uint64_t next = SCENE_WORDS(scene, 0, SCENE_NAME_ID, 0, 0, 0, 1, 0);

		*scene_at(scene, at + hops[i]) = next;
		at = next;
	}
	*scene_at(scene, at + hops[layout->hops - 1]) = attribute;
	return class;
}

/* Its first word is on line 7, and its second on line 9. */
static inline uint64_t scene_iseq(struct scene *scene, const char *label, uint64_t *pc)
{
	struct ruby_body body = { .type = 1,
				  .words = 2,
				  .instructions = SCENE_WORDS(scene, 0, 0),
				  .path = scene_string(scene, "/app/cart.rb"),
				  .label = scene_string(scene, label) };
	uint64_t entries = SCENE_WORDS(scene, 7, 9ULL << 32, 0),
		 index = SCENE_WORDS(scene, 1 | 2 << 7);
	uint64_t address = scene_put(scene, &body, sizeof(body));

	scene->used = address + scene->build->version->line_table;
	SCENE_WORDS(scene, entries, 0, 2, index);
	*pc = body.instructions + 2 * WORD_SIZE;
	return SCENE_WORDS(scene, RUBY_IMEMO_ISEQ, 0, address, 0, 0);
}

/* Pushes a call of a method of `owner`. `flags` are its environment's. Returns its frame. */
static inline struct ruby_control_frame *scene_call(struct scene *scene, uint64_t owner,
						    const char *name, uint64_t flags)
{
	struct ruby_context *context = (void *)scene_at(scene, scene->context);
	struct ruby_control_frame *frame =
		(void *)scene_at(scene, context->frame -= scene->layout->frame_size);
	bool is_c = (flags & RUBY_ENV_KIND_MASK) == RUBY_ENV_C_METHOD;
	uint64_t id = scene_name_id(scene, scene->next_id++, name), pc = 0;
	uint64_t iseq = is_c ? 0 : scene_iseq(scene, name, &pc);
	uint64_t definition = SCENE_WORDS(scene, is_c, iseq, 0, 0, id, id);
	uint64_t method = SCENE_WORDS(scene, RUBY_IMEMO_METHOD, 0, definition, id, owner);
	uint64_t env = SCENE_WORDS(scene, method, 0, flags | RUBY_ENV_IS_LOCAL);

	*frame = (struct ruby_control_frame){ .pc = pc, .iseq = iseq, .env = env + 2 * WORD_SIZE };
	return frame;
}

static inline void scene_add_thread(struct scene *scene)
{
	const uint64_t size = SCENE_MOST_FRAMES * 64, stack = scene_put(scene, NULL, size);
	uint64_t thread = scene_put(scene, NULL, 64);

	scene->context = SCENE_WORDS(scene, stack, size / WORD_SIZE, stack + size, 0, 0, 0, thread);
	*scene_at(scene, thread + scene->layout->thread_context) = scene->context;

	uint64_t variables = SCENE_WORDS(scene, thread, scene->context);
	uint64_t vector = SCENE_WORDS(scene, 1, 0, variables);

	scene->thread_pointer = SCENE_WORDS(scene, vector, vector);
	scene->used += 32 * WORD_SIZE;
}

static inline size_t read_scene_heap(void *source, uint64_t address, void *out, size_t size)
{
	const struct scene *scene = source;

	return vm_scene_read((const void *)scene->heap, SCENE_HEAP_SIZE, SCENE_HEAP, address, out,
			     size);
}

static inline struct code_extent scene_function(char kind)
{
	uint64_t number = (uint64_t)(strchr(SCENE_KINDS, kind) - SCENE_KINDS);

	return (struct code_extent){ SCENE_CODE + number * SCENE_FUNCTION_SIZE,
				     SCENE_FUNCTION_SIZE };
}

static inline struct scene *scene_create(int major, int minor, struct vm_options options)
{
	struct scene *scene = alloc_one(struct scene);

	vm_scene_init(&scene->base, &runtime_ruby, options, NAMES_TIDY);
	scene->build = CONTAINER_OF(scene->base.build, struct ruby_build, shared);
	scene->build->version = ruby_version_find(major, minor);
	scene->build->interpreter = scene_function('i');
	scene->build->executors[0] = scene_function('e');
	scene->build->c_call_site = scene_function('s').start;
	scene->layout = &scene->build->version->layout;
	scene->used = SCENE_HEAP;
	scene_add_globals(scene);
	scene_add_thread(scene);
	scene->file = (struct elf_file){
		.variables = scene->data,
		.code = { .address = SCENE_CODE, .size = scene_function('c').start - SCENE_CODE },
		.thread_locals.p_memsz = 2 * WORD_SIZE,
	};
	scene->base.module.file = &scene->file;
	scene->sample = alloc_zeroed(1, sizeof(struct sample) + SCENE_CAPACITY + SAMPLE_PAGE);
	vm_scene_attach(&scene->base, read_scene_heap, scene);
	return scene;
}

/* What happens to the heap after this is too late for the sample. */
/* Puts the thread in the queue for the GVL, and returns the word that says who has that. */
static inline uint64_t *scene_await_gvl(struct scene *scene)
{
	struct ruby_context *context = (void *)scene_at(scene, scene->context);
	uint64_t thread = context->thread = scene_put(scene, NULL, 32 * WORD_SIZE);
	uint64_t *words = scene_at(scene, thread), node = thread + 9 * WORD_SIZE;
	uint64_t ractor = SCENE_WORDS(scene, 0, 0, 0, 0, 0, 0, 0, 0, node, node);

	words[3] = ractor;
	words[scene->layout->thread_context / WORD_SIZE] = scene->context;
	words[9] = words[10] = ractor + 8 * WORD_SIZE;
	scene_at(scene, ractor)[6] = SCENE_WORDS(scene, 0, 0, 0, ractor);
	return &scene_at(scene, ractor)[6];
}

static inline void scene_capture(struct scene *scene)
{
	const struct sampler_settings limits = { .max_links = SCENE_MOST_FRAMES,
						 .data_capacity = SCENE_CAPACITY };
	const struct thread_description thread = {
		.stacks.thread_pointer = scene->thread_pointer,
		.capture = { .vm_count = 1, .vms = { scene->base.vm->capture } },
	};
	AUTO_CLOSE int memory = memfd_create("scene", 0);

	if (pwrite(memory, scene->heap, SCENE_HEAP_SIZE, SCENE_HEAP) != SCENE_HEAP_SIZE)
		abort();
	/* The capture remembers what it has seen of each process. */
	scene->sample->pid = (uint32_t)intern_hash(scene->heap, SCENE_HEAP_SIZE);
	thread_copy_memory(&thread, &limits, memory, scene->sample);
}

/* `kinds` has a letter for each physical frame, from the leaf. After a final `?` they are cut. */
static inline void scene_expand(struct scene *scene, const char *kinds)
{
	struct physical_frame frames[SCENE_MOST_FRAMES];
	struct physical_stack stack = { { .items = frames, .count = strcspn(kinds, "?") },
					.is_whole = !strchr(kinds, '?') };

	for (size_t i = 0; i < stack.frames.count; i++)
		frames[i] = (struct physical_frame){
			.where = { .address = scene_function(kinds[i]).start,
				   .is_in_module = kinds[i] != 'c' },
			.is_leaf = !i,
		};
	vm_scene_expand(&scene->base, scene->sample, &stack);
}

static inline void scene_destroy(struct scene *scene)
{
	vm_scene_deinit(&scene->base);
	free(scene->sample);
	free(scene);
}
