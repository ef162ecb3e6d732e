/* A made-up Node, and a sample of it that has one frame of each kind. */
#pragma once

#include "fake_heap.h"
#include "runtimes/v8/process.h"

#define SCENE_STACK 0x7000000
#define SCENE_FRAMES 6
#define SCENE_FRAME_WORDS 10
#define SCENE_STACK_SIZE (sizeof(uint64_t) * SCENE_FRAMES * SCENE_FRAME_WORDS)
#define SCENE_CAPTURE_SIZE (3 * sizeof(struct v8_frame))
#define SCENE_BUILTINS (HEAP_BASE + HEAP_SIZE)
/* Each line is 20 characters long. */
#define SCENE_SOURCE \
	"function main() {  \nfunction base() {  \nfunction fast() {  \nfunction tiny() {  \n//"
#define SCENE_MAP                                                                \
	"data:application/json,{\"version\":3,\"sources\":[\"a.ts\"],\"names\":" \
	"[\"whole\"],\"mappings\":\"AAUA,SAAAA,IAAA;AACA;AACA;AACA;AACA\"}"

extern const struct runtime runtime_node;

enum {
	MAIN,
	BASE,
	FAST,
	TINY,
	FUNCTIONS
};

struct scene {
	struct vm_scene base;
	struct fake_heap heap;
	uint64_t script;
	uint64_t functions; /* its array of them */
	uint64_t script_list;
	uint64_t literals; /* of the optimised code */
	uint64_t optimised;
	uint64_t optimised_start;
	uint64_t deopt_data;
	uint64_t shared[FUNCTIONS];
	uint64_t scopes[FUNCTIONS];
	uint64_t bytecodes[FUNCTIONS];
	uint64_t fast_name; /* the string that holds the characters */
	struct sample *sample;
	uint64_t (*stack)[SCENE_FRAME_WORDS]; /* these two are the sample's sections */
	struct v8_frame *frames;
};

/* In a ScopeInfo. */
static inline int scene_name_slot(const struct scene *scene)
{
	return scene->heap.layout.has_scope_positions ? 64 : 48;
}

static inline void add_function(struct scene *scene, int number, uint64_t name)
{
	static const uint8_t bytecodes[] = { 9, 0, 9, 9 };
	struct fake_heap *heap = &scene->heap;
	const struct v8_layout *layout = &heap->layout;
	uint64_t shared = add_object(heap, layout->types.shared, 72);
	uint64_t scope = add_object(heap, layout->types.scope, 96);
	uint64_t bytecode = add_object(heap, layout->types.bytecode, 72);
	int start = 20 * number + 13, slot = scene_name_slot(scene);

	put_int(heap, scope, layout->has_scope_positions ? 8 : 12, 1 << 12 | 2);
	put_word(heap, scope, 24, smi(1));
	put_word(heap, scope, slot, name);
	put_word(heap, scope, layout->has_scope_positions ? 32 : slot + 16, smi(start));
	put_word(heap, scope, layout->has_scope_positions ? 40 : slot + 24, smi(start + 9));
	put_word(heap, bytecode, V8_ARRAY_LENGTH, smi(sizeof(bytecodes)));
	put_bytes(heap, bytecode, layout->bytecode_data, bytecodes, sizeof(bytecodes));
	put_word(heap, bytecode, layout->bytecode_positions,
		 add_positions(heap, pack_position(start, -1), 3, pack_position(start + 8, -1)));
	put_word(heap, shared, V8_SHARED_DATA, bytecode);
	put_word(heap, shared, layout->shared_name, scope);
	put_word(heap, shared, layout->shared_script, scene->script);
	put_int(heap, shared, layout->shared_script + V8_LITERAL_AFTER_SCRIPT, number);
	scene->shared[number] = shared;
	scene->scopes[number] = scope;
	scene->bytecodes[number] = bytecode;
}

/* Its functions' names are strings of each kind. */
static inline void add_script(struct scene *scene, int id, const char *name)
{
	struct fake_heap *heap = &scene->heap;
	uint64_t source = add_text(heap, SCENE_SOURCE), script, weak[FUNCTIONS + 1] = { 0 };

	script = scene->script = add_object(heap, heap->layout.types.script, 136);
	add_function(scene, MAIN, add_indirect_string(heap, SLICED_STRING, 4, source, smi(9)));
	add_function(scene, BASE,
		     add_indirect_string(heap, JOINED_STRING, 4, add_text(heap, "ba"),
					 add_text(heap, "se")));
	scene->fast_name = add_text(heap, "fast");
	add_function(scene, FAST, add_indirect_string(heap, THIN_STRING, 4, scene->fast_name, 0));
	add_function(scene, TINY,
		     add_indirect_string(heap, EXTERNAL_STRING, 4, 0,
					 add_memory(heap, u"t\U0001d4b3é", 8)));
	for (int i = 0; i < FUNCTIONS; i++)
		weak[i] = scene->shared[i] | 2;
	put_word(heap, script, V8_SCRIPT_SOURCE, source);
	put_word(heap, script, V8_SCRIPT_NAME, add_text(heap, name));
	put_word(heap, script, V8_SCRIPT_ID, smi(id));
	scene->functions =
		add_array(heap, heap->layout.types.weak_array, FUNCTIONS, weak, sizeof(weak));
	put_word(heap, script, V8_SCRIPT_FUNCTIONS, scene->functions);
	put_word(heap, script, heap->layout.script_source_url, heap->undefined);
	put_word(heap, script, heap->layout.script_source_url + WORD_SIZE,
		 add_text(heap, SCENE_MAP));
	put_word(heap, scene->script_list, 24, script | 2);
}

/* These four return where the instructions start. */

static inline uint64_t add_baseline(struct scene *scene)
{
	struct fake_heap *heap = &scene->heap;
	uint64_t start, code = add_code(heap, heap->layout.baseline_kind, &start);

	put_word(heap, code, heap->layout.code_deopt_data, scene->bytecodes[BASE]);
	put_word(heap, code, heap->layout.code_positions, add_bytes(heap, "\2\3\4\20", 4));
	put_word(heap, scene->shared[BASE], V8_SHARED_DATA, code);
	return start;
}

static inline uint64_t add_optimised(struct scene *scene)
{
	struct fake_heap *heap = &scene->heap;
	const struct v8_layout *layout = &heap->layout;
	uint64_t start, code = add_code(heap, layout->baseline_kind + 2, &start), data[10] = { 0 };
	const uint64_t inlining[] = { pack_position(55, -1), 0 };

	scene->optimised = code;
	scene->optimised_start = start;
	data[layout->deopt_id] = smi(5);
	data[layout->deopt_inlined_count] = smi(1);
	data[layout->deopt_literals] = scene->literals = add_pointers(
		heap, (uint64_t[]){ scene->shared[TINY] | 2, scene->shared[FAST] | 2 }, 2);
	data[layout->deopt_inlinings] = add_bytes(heap, inlining, sizeof(inlining));
	data[layout->deopt_shared] = scene->shared[FAST];
	if (layout->types.shared_wrapper) {
		data[layout->deopt_shared] = add_object(heap, layout->types.shared_wrapper, 16);
		put_word(heap, data[layout->deopt_shared], 8, scene->shared[FAST]);
	}
	scene->deopt_data = add_pointers(heap, data, ARRAY_SIZE(data));
	put_word(heap, code, layout->code_deopt_data, scene->deopt_data);
	put_word(heap, code, layout->code_positions,
		 add_positions(heap, pack_position(53, -1), 8, pack_position(81, 0)));
	return start;
}

static inline uint64_t add_regexp(struct fake_heap *heap, uint64_t *argument)
{
	uint64_t start, code = add_code(heap, heap->layout.builtin_kind + 1, &start);
	uint64_t source = add_text(heap, "a+");

	*argument = add_object(heap, heap->layout.types.regexp_data, 72);
	if (heap->layout.types.regexp_data) {
		put_word(heap, *argument, 16, source);
		put_word(heap, *argument, 56, code);
	} else {
		put_word(heap, *argument, 24,
			 add_pointers(heap, (uint64_t[]){ 0, source, 0, code }, 4));
	}
	return start;
}

static inline uint64_t add_wasm_code(struct fake_heap *heap, uint64_t module, uint64_t start,
				     int index)
{
	const struct v8_layout *layout = &heap->layout;
	uint64_t record = add_memory(heap, NULL, 128);

	put_word(heap, record, 0, module);
	put_word(heap, record, 8, start);
	put_int(heap, record, layout->wasm_code_size, 64);
	put_int(heap, record, layout->wasm_code_index, index);
	put_int(heap, record, layout->wasm_code_flags,
		index < 0 ? 3 + (layout->wasm_turbofan_bit > 8) : layout->wasm_turbofan_bit / 2);
	return record;
}

static inline uint64_t add_wasm(struct fake_heap *heap, uint64_t *instance)
{
	static const char bytes[] = "\0asm\1\0\0\0\1\1\0\0\16\4name\1\7\1\3\4spin";
	const struct v8_layout *layout = &heap->layout;
	uint64_t start = SCENE_BUILTINS + KIB, module = add_memory(heap, NULL, 96);
	uint64_t span[] = { add_memory(heap, bytes, sizeof(bytes)), sizeof(bytes) - 1 };
	uint64_t node[] = { 0, module + 16, 0, 0, start, add_wasm_code(heap, module, start, 3) };
	uint64_t destructor[] = { 0, 0, 0, add_memory(heap, &module, sizeof(module)) };
	uint64_t foreign = add_object(heap, 200, 16);
	uint64_t object = add_object(heap, layout->types.wasm_module, 32);

	put_word(heap, module, 80, add_wasm_code(heap, module, start - 128, -1));
	put_word(heap, module, 88, add_wasm_code(heap, module, start - 64, -1));
	put_word(heap, module, 8, add_memory(heap, span, sizeof(span)));
	put_word(heap, module, 24, add_memory(heap, node, sizeof(node)));
	put_word(heap, foreign, 8, add_memory(heap, destructor, sizeof(destructor)));
	put_word(heap, object, 24, foreign);
	*instance = add_object(heap, 201, 24);
	put_word(heap, *instance, 16, object);
	return start;
}

static inline uint64_t scene_fp(int frame)
{
	return SCENE_STACK + 8 * (SCENE_FRAME_WORDS * (uint64_t)frame + SCENE_FRAME_WORDS - 2);
}

static inline void *add_section(struct sample *sample, uint32_t tag, uint32_t size)
{
	struct sample_section *section = (void *)(sample->data + sample->data_size);

	*section = (struct sample_section){ .tag = tag, .size = size, .address = SCENE_STACK };
	sample->data_size += sizeof(*section) + size;
	return section->bytes;
}

/* Gives the sample a new root, above which are the builtins' entries and the list of scripts. */
static inline void add_isolate(struct scene *scene)
{
	const uint64_t roots[] = { 0, SCENE_BUILTINS, SCENE_BUILTINS + 64, SCENE_BUILTINS + 128,
				   scene->script_list };

	scene->sample->registers[REG_VM_STATE] = add_memory(&scene->heap, roots, sizeof(roots));
}

static inline void capture_frames(struct scene *scene, int script_id)
{
	for (int i = 0; i < 3; i++)
		scene->frames[i] = (struct v8_frame){
			.fp = scene_fp(3 + i),
			.identity = { .shared = scene->shared[FAST - i],
				      .script_id = script_id,
				      .script_place = (uint32_t)scene->script,
				      .literal = FAST - i,
				      .bytecode_offset = scene->heap.layout.bytecode_data - 1 + 3 },
		};
}

/* From the leaf: a regular expression, a builtin, wasm, and JavaScript in three tiers. */
static inline void add_sample(struct scene *scene)
{
	struct fake_heap *heap = &scene->heap;
	struct sample *head = scene->sample = alloc_zeroed(1, 4 * KIB);
	uint64_t(*stack)[SCENE_FRAME_WORDS] = scene->stack =
		add_section(head, SECTION_STACK, SCENE_STACK_SIZE);
	uint64_t starts[SCENE_FRAMES] = { [1] = SCENE_BUILTINS, [5] = SCENE_BUILTINS + 64 };

	scene->script_list =
		add_array(heap, heap->layout.types.weak_list, 1, (uint64_t[]){ smi(1), 0 }, 16);
	add_script(scene, 7, "/app/a.js");
	starts[0] = add_regexp(heap, &stack[1][2]);
	starts[2] = add_wasm(heap, &stack[2][SCENE_FRAME_WORDS - 4]);
	starts[3] = add_optimised(scene);
	starts[4] = add_baseline(scene);
	stack[2][SCENE_FRAME_WORDS - 3] = 2 * (uint64_t)heap->layout.wasm_frame;
	for (int i = 0; i + 1 < SCENE_FRAMES; i++) {
		stack[i][SCENE_FRAME_WORDS - 2] = scene_fp(i + 1);
		stack[i][SCENE_FRAME_WORDS - 1] = starts[i + 1] + 16;
	}
	scene->frames = add_section(head, V8_FRAMES, SCENE_CAPTURE_SIZE);
	capture_frames(scene, 7);
	for (int i = 0; i < 3; i++) {
		uint64_t function = add_object(heap, 1100, 40), *slots = stack[3 + i];

		put_word(heap, function, heap->layout.function_shared, scene->shared[FAST - i]);
		slots[SCENE_FRAME_WORDS - 4] = function;
		slots[SCENE_FRAME_WORDS - 6] = scene->bytecodes[FAST - i];
		slots[SCENE_FRAME_WORDS - 7] =
			smi((int32_t)scene->frames[i].identity.bytecode_offset);
	}
	/* A test that is held up must not make the reader late. */
	head->time = clock_now(&scene->base.clock) + 1000 * SECOND;
	head->weight = head->tid = 1;
	head->flags = SAMPLE_HAS_USER;
	head->stack_base = SCENE_STACK + SCENE_STACK_SIZE;
	head->registers[REG_PC] = starts[0] + 16;
	head->registers[REG_SP] = SCENE_STACK;
	head->registers[REG_FP] = scene_fp(0);
	add_isolate(scene);
}

static inline void fill_build(struct v8_build *build, const struct v8_layout *layout)
{
	static const char *const names[] = { "Builtin:Exec", "Builtin:Interpret", "Builtin:Last" };

	build->layout = *layout;
	build->sought_names = build->sought_sizes = build->sought_code = true;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		*array_add(&build->builtins.all) =
			(struct v8_builtin){ .name = alloc_string(names[i]),
					     .is_interpreter_entry = i == 1 };
	build->sizes.count = 10;
	build->sizes.by_width[0][9] = 1;
	build->sizes.by_width[1][9] = 1;
}

static inline void scene_attach(struct scene *scene)
{
	vm_scene_map(&scene->base, HEAP_BASE, HEAP_SIZE + 4 * KIB, false);
	vm_scene_attach(&scene->base, read_fake_heap, &scene->heap);
}

static inline struct scene *scene_create(const struct v8_layout *version, struct vm_options options)
{
	struct scene *scene = alloc_one(struct scene);

	vm_scene_init(&scene->base, &runtime_node, options, NAMES_WITH_TIERS);
	fake_heap_init(&scene->heap, version);
	add_sample(scene);
	fill_build(CONTAINER_OF(scene->base.build, struct v8_build, shared), &scene->heap.layout);
	scene_attach(scene);
	return scene;
}

/* Drops the script, and has the sample capture the functions of a new one. They have no code. */
static inline void scene_load_script(struct scene *scene, int id, const char *name)
{
	add_script(scene, id, name);
	capture_frames(scene, id);
}

/* Makes the optimised code Maglev's, with a position only for the call that returns to `pc`. */
static inline void scene_use_maglev(struct scene *scene, uint8_t pc)
{
	/* From the end: a script offset of 81, the first inlining, a reason, and the number 0. */
	static const uint8_t relocations[] = { 0, 0, 0, 0,  0, 83, 9, 0,  79, 0, 0,
					       0, 0, 0, 75, 0, 0,  0, 81, 4,  71 };
	const uint32_t safepoints[] = { 0, 1, 1 | 1 << 4 | 1 << 7, 0, pc | 1 << 8 };
	struct fake_heap *heap = &scene->heap;
	const struct v8_layout *layout = &heap->layout;
	uint64_t start = scene->optimised_start;

	put_int(heap, scene->optimised, layout->code_flags, layout->baseline_kind + 1);
	put_int(heap, scene->optimised, layout->code_size, 32);
	put_word(heap, scene->optimised, layout->code_positions, 0);
	put_word(heap, start, 16 - layout->code_header,
		 add_bytes(heap, relocations, sizeof(relocations)));
	put_bytes(heap, start, 32, safepoints, sizeof(safepoints));
}

/* Makes the sample one that BPF took before it was told of the process. */
static inline void scene_drop_capture(struct scene *scene)
{
	scene->sample->data_size = sizeof(struct sample_section) + SCENE_STACK_SIZE;
}

/* Lets enough time pass first that the reader takes no script to be alive unseen. */
static inline struct resolved_sample scene_resolve(struct scene *scene)
{
	scene->base.clock.offset -= (int64_t)(2 * MILLISECOND);
	return vm_scene_resolve(&scene->base, scene->sample);
}

static inline void scene_destroy(struct scene *scene)
{
	vm_scene_deinit(&scene->base);
	free(scene->sample);
	free(scene);
}
