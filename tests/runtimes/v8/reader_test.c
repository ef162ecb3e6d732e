/* The V8 reader, on a made-up heap. test_v8.py checks the layouts against real ones. */
#include "runtimes/v8/strings.h"
#include "scene_asserts.h"

TEST(each_version_has_frames_of_each_kind)
{
	const struct v8_layout *version;

	for (size_t i = 0; (version = v8_layout_of_version(i)); i++) {
		struct scene *scene = scene_create(version, GENERATED);

		assert_has(scene, ";main a.js:1 [interpreted]@2;base a.js:2 [baseline]@3"
				  ";fast a.js:3 [turbofan]@3;t𝒳é a.js:4 [inlined]@5"
				  ";spin [liftoff]@0;Builtin:Exec@0;RegExp@0");
		literals_add_text(&scene->base.resolver.literals, "/a+/", strlen("/a+/"));
		assert_has(scene, "a+");
		scene_destroy(scene);
	}
}

TEST(a_source_map_gives_names_and_lines)
{
	struct scene *scene =
		scene_create(v8_layout_of_version(0), (struct vm_options){ .with_lines = true });

	assert_has(scene, ";whole a.ts:11 [interpreted]@12;base a.ts:12 [baseline]@13");
	assert_true(scene->base.context.source_map_bytes > 0);
	scene_destroy(scene);
}

TEST(a_function_that_has_been_replaced_since_the_sample_is_unnamed)
{
	struct scene *scene = scene_create(v8_layout_of_version(4), GENERATED);
	int script = scene->heap.layout.shared_script;

	/* One is now another script's, and the other is another function of this one. */
	put_word(&scene->heap, scene->shared[FAST], script,
		 add_object(&scene->heap, scene->heap.layout.types.script, 136));
	put_int(&scene->heap, scene->shared[MAIN], script + V8_LITERAL_AFTER_SCRIPT, TINY);
	assert_has(scene, ";Builtin:Interpret@0;base a.js:2 [baseline]@3;[unknown]@0;spin");
	scene_destroy(scene);

	/* A later script has just the places of this one and its functions. */
	scene = scene_create(v8_layout_of_version(4), GENERATED);
	put_word(&scene->heap, scene->script, V8_SCRIPT_ID, smi(8));
	assert_has(scene, ";Builtin:Interpret@0;[unknown]@0;[unknown]@0;spin");
	scene_destroy(scene);
}

TEST(code_that_another_function_has_taken_over_gives_no_inlined_frames)
{
	struct scene *scene = scene_create(v8_layout_of_version(4), GENERATED);

	assert_has(scene, "[inlined]");
	scene->frames[0].identity = scene->frames[2].identity;
	assert_has(scene, "[baseline]@3;main a.js:1@0;[inlined code]@0;spin");
	scene_destroy(scene);
}

TEST(a_dead_function_whose_script_has_been_replaced_is_unnamed)
{
	struct scene *scene = scene_create(v8_layout_of_version(4), GENERATED);

	put_word(&scene->heap, scene->script, V8_SCRIPT_FUNCTIONS,
		 add_pointers(&scene->heap, (uint64_t[FUNCTIONS]){ 0 }, FUNCTIONS));
	assert_has(scene, ";Builtin:Interpret@0;[unknown]@0;[unknown]@0;spin");
	scene_destroy(scene);
}

TEST(a_dead_script_names_nothing_although_its_bytes_are_intact)
{
	const uint64_t cleared = 3;
	struct scene *scene = scene_create(v8_layout_of_version(1), GENERATED);

	assert_has(scene, "main a.js");
	scene->base.vm->wants_clearing = true;
	put_word(&scene->heap, scene->script_list, 24, cleared);
	assert_has(scene, ";Builtin:Interpret@0;[unknown]@0;[unknown]@0;spin");
	scene_destroy(scene);
}

TEST(dead_code_does_not_borrow_the_tables_of_other_code)
{
	struct scene *scene = scene_create(v8_layout_of_version(4), GENERATED);

	put_word(&scene->heap, scene->literals, V8_ARRAY_DATA + 8, scene->shared[BASE] | 2);
	assert_has(scene, ";fast a.js:3@0;[inlined code]@0;spin");
	scene_destroy(scene);

	scene = scene_create(v8_layout_of_version(4), GENERATED);
	put_word(&scene->heap, scene->optimised, scene->heap.layout.code_positions,
		 add_positions(&scene->heap, pack_position(13, -1), 8, pack_position(33, 0)));
	assert_has(scene, ";fast a.js:3 [turbofan]@0;[inlined code]@0;spin");
	scene_destroy(scene);
}

TEST(optimised_code_that_is_read_long_after_its_sample_gives_no_inlined_frames)
{
	struct scene *scene = scene_create(v8_layout_of_version(4), GENERATED);

	scene->sample->time = clock_now(&scene->base.clock) - SECOND;
	assert_has(scene, "[baseline]@3;fast a.js:3@0;[inlined code]@0;spin");
	scene->sample->time = clock_now(&scene->base.clock);
	assert_has(scene, "[inlined]@5");
	scene_destroy(scene);
}

TEST(maglevs_code_without_positions_has_them_only_at_its_calls)
{
	struct scene *scene = scene_create(v8_layout_of_version(4), GENERATED);

	scene_use_maglev(scene, 16);
	assert_has(scene, ";fast a.js:3 [maglev]@3;t𝒳é a.js:4 [inlined]@5;spin");
	scene_destroy(scene);

	scene = scene_create(v8_layout_of_version(4), GENERATED);
	scene_use_maglev(scene, 12);
	assert_has(scene, ";fast a.js:3 [maglev]@0;[inlined code]@0;spin");
	scene_destroy(scene);
}

TEST(no_frame_is_written_beyond_the_room_for_it)
{
	struct scene *scene = scene_create(v8_layout_of_version(4), GENERATED);
	AUTO_FREE struct vm_frame *frames = alloc_one(struct vm_frame);
	struct vm_expansion out = { .frames = frames, .room = 1 };

	scene_resolve(scene);

	const struct physical_frame *frame = &scene->base.resolver.physical.frames.items[3];

	frame->where.entry->expansion = NULL;
	assert_int_equal(v8_expand(scene->base.vm, frame, &out), VM_EXPANDED);
	assert_int_equal(out.count, 1);
	assert_true(out.is_cut);
	scene_destroy(scene);
}

TEST(a_function_that_bpf_did_not_capture_must_own_its_frames_code)
{
	struct scene *scene = scene_create(v8_layout_of_version(1), GENERATED);
	const int function = SCENE_FRAME_WORDS - 4;
	uint64_t main_function = scene->stack[5][function],
		 fast_function = scene->stack[3][function];

	scene_drop_capture(scene);
	scene->stack[3][function] = scene->stack[5][function] = scene->stack[4][function];
	assert_has(scene, ";Builtin:Interpret@0;base a.js:2 [baseline]@3;[unknown]@0;spin");
	scene->stack[5][function] = main_function;
	scene->stack[3][function] = fast_function;
	assert_has(scene,
		   ";main a.js:1 [interpreted]@2;base a.js:2 [baseline]@3;fast a.js:3 [turbofan]");

	/* Its code is still there, and so needs no function in the frame any more. */
	scene->stack[3][function] = 0;
	assert_has(scene, ";fast a.js:3 [turbofan]");
	scene_destroy(scene);
}

TEST(a_process_gives_up_its_caches_when_all_hold_too_much)
{
	struct scene *scene = scene_create(v8_layout_of_version(0), GENERATED);
	struct vm_context *context = &scene->base.context;

	scene_resolve(scene);
	scene_resolve(scene);

	uint64_t serials = context->serials;

	/* It keeps them while it has no more than its share. */
	context->bytes += 1024 * MIB;
	scene_resolve(scene);
	assert_int_equal(context->serials, serials);
	context->caches += MIB;
	assert_has(scene, "[inlined]");
	assert_true(context->serials > serials);
	scene_destroy(scene);
}

/* Puts another compilation of the function, of the same size, in the place of its code. */
static void recompile(struct scene *scene)
{
	struct fake_heap *heap = &scene->heap;
	const struct v8_layout *layout = &heap->layout;
	uint64_t start = scene->optimised_start, elsewhere = add_optimised(scene);

	put_word(heap, scene->deopt_data, V8_ARRAY_DATA + 8 * layout->deopt_id, smi(6));
	put_word(heap, scene->optimised, layout->code_positions,
		 add_positions(heap, pack_position(53, -1), 8, pack_position(61, -1)));
	put_word(heap, scene->optimised, layout->code_start, start);
	put_bytes(heap, start, -layout->code_header,
		  heap->bytes + (elsewhere - HEAP_BASE) - layout->code_header,
		  (size_t)layout->code_header);
}

/* Makes the optimised code the leaf, which unlike a call's return is checked again each time. */
static void run_optimised(struct scene *scene)
{
	scene->sample->registers[REG_PC] = scene->optimised_start + 16;
	scene->sample->registers[REG_SP] = scene_fp(2) + 16;
	scene->sample->registers[REG_FP] = scene_fp(3);
}

/* Takes the sample anew, after that pause. */
static void sample_after(struct scene *scene, uint64_t pause)
{
	scene->base.clock.offset -= (int64_t)pause;
	scene->sample->time = clock_now(&scene->base.clock);
}

TEST(code_that_is_compiled_anew_while_its_sample_waits_gives_no_inlined_frame_or_line)
{
	/* The old code was seen just before the sample; or long before, and the sample waits
	 * longer. */
	for (uint64_t pause = MILLISECOND; pause < 10 * SECOND; pause *= 1000) {
		struct scene *scene = scene_create(v8_layout_of_version(4), GENERATED);

		run_optimised(scene);
		assert_has(scene, ";fast a.js:3 [turbofan]@3;t𝒳é a.js:4 [inlined]@5");
		sample_after(scene, pause);
		recompile(scene);
		scene->base.clock.offset -= (int64_t)(pause / 20);
		assert_has(scene, "[baseline]@3;fast a.js:3@0;[inlined code]@0");
		sample_after(scene, MILLISECOND);
		assert_has(scene, "[baseline]@3;fast a.js:3 [turbofan]@4");
		scene_destroy(scene);
	}
}

TEST(a_stub_that_replaces_code_while_its_sample_waits_does_not_name_the_frame)
{
	struct scene *scene = scene_create(v8_layout_of_version(4), GENERATED);

	sample_after(scene, 0);
	put_int(&scene->heap, scene->optimised, scene->heap.layout.code_flags, 0);
	assert_has(scene, "[baseline]@3;fast a.js:3@0;[inlined code]@0;spin");
	scene_destroy(scene);
}

TEST(an_inlined_function_is_not_named_after_one_that_lay_there_before)
{
	struct scene *scene = scene_create(v8_layout_of_version(4), GENERATED);
	struct fake_heap *heap = &scene->heap;
	uint64_t place = scene->shared[TINY];

	put_word(heap, scene->functions, V8_ARRAY_LENGTH, smi(FUNCTIONS + 1));
	assert_has(scene, "t𝒳é a.js:4 [inlined]");

	/* The newcomer is nested in it, so its positions fit both. */
	put_int(heap, place, heap->layout.shared_script + V8_LITERAL_AFTER_SCRIPT, FUNCTIONS);
	put_word(heap, scene->functions, V8_ARRAY_DATA + 8 * FUNCTIONS, place | 2);
	put_word(heap, scene->functions, V8_ARRAY_DATA + 8 * TINY, 0);
	put_word(heap, scene->scopes[TINY], scene_name_slot(scene), add_text(heap, "inner"));
	scene->stack[2][SCENE_FRAME_WORDS - 1] = add_optimised(scene) + 16;
	sample_after(scene, SECOND);
	scene->sample->time += SECOND;
	assert_has(scene, "inner a.js:4 [inlined]");
	scene_destroy(scene);
}

/* Before Node 22, a debugger or a count of coverage puts one between a function and its script. */
static void add_debug_info(struct scene *scene, int function, uint64_t script,
			   struct v8_identity *captured)
{
	struct fake_heap *heap = &scene->heap;
	uint64_t info = add_object(heap, heap->layout.types.debug_info, 72);

	put_word(heap, info, 24, script);
	put_word(heap, scene->shared[function], heap->layout.shared_script, info);
	captured->script_id = 0;
	captured->script_place = (uint32_t)info;
}

TEST(a_function_behind_a_debug_info_is_named)
{
	struct scene *scene = scene_create(v8_layout_of_version(1), GENERATED);
	struct v8_identity uncaptured;

	for (int i = 0; i < 3; i++)
		add_debug_info(scene, FAST - i, scene->script, &scene->frames[i].identity);
	add_debug_info(scene, TINY, scene->script, &uncaptured);
	assert_has(scene, ";main a.js:1 [interpreted]@2;base a.js:2 [baseline]@3"
			  ";fast a.js:3 [turbofan]@3;t𝒳é a.js:4 [inlined]@5");
	scene_destroy(scene);
}

TEST(functions_behind_debug_infos_do_not_borrow_each_others_code)
{
	struct scene *scene = scene_create(v8_layout_of_version(1), GENERATED);
	struct v8_identity *captured = &scene->frames[0].identity;

	add_debug_info(scene, FAST, scene->script, captured);
	assert_has(scene, ";fast a.js:3 [turbofan]");

	/* What is captured of it has the same numbers. */
	scene_load_script(scene, 8, "/app/b.js");
	add_debug_info(scene, FAST, scene->script, captured);
	assert_has(scene, ";fast b.js:3@0;[inlined code]@0;spin");
	scene_destroy(scene);
}

TEST(builtins_that_are_said_to_lie_in_another_file_leave_nothing_in_its_frames)
{
	struct scene *scene = scene_create(v8_layout_of_version(4), GENERATED);
	struct v8_process *v8 = CONTAINER_OF(scene->base.vm, struct v8_process, vm);
	uint32_t offset;

	scene_resolve(scene);

	struct cached_pc where = scene->base.resolver.physical.frames.items[1].where;

	/* Other processes share such an entry, and it can outlive this build. */
	where.is_in_module = true;
	cached_pc_set_code(&where, NULL);
	assert_non_null(v8_find_builtin(v8, &where, &offset));
	assert_null(where.entry->code);
	scene_destroy(scene);
}

TEST(a_string_that_contains_itself_uses_up_a_bounded_allowance)
{
	AUTO_FREE struct fake_heap *fake = alloc_one(struct fake_heap);
	struct vm_memory memory = { .read = read_fake_heap, .source = fake };
	struct v8_heap heap = { .memory = &memory, .layout = &fake->layout };

	fake_heap_init(fake, v8_layout_of_version(0));

	uint64_t string = add_text(fake, "a");

	for (int i = 1; i < 24; i++)
		string = add_indirect_string(fake, JOINED_STRING, 1 << i, string, string);
	vm_memory_renew(&memory);
	assert_null(v8_string_copy(&heap, string, SIZE_MAX));
	assert_int_equal(memory.allowance, 0);

	put_word(fake, string, 16, string);
	memory.allowance = SIZE_MAX;
	assert_null(v8_string_copy(&heap, string, 10));
}

RUN(T(each_version_has_frames_of_each_kind), T(a_source_map_gives_names_and_lines),
    T(a_function_that_has_been_replaced_since_the_sample_is_unnamed),
    T(code_that_another_function_has_taken_over_gives_no_inlined_frames),
    T(a_dead_function_whose_script_has_been_replaced_is_unnamed),
    T(a_dead_script_names_nothing_although_its_bytes_are_intact),
    T(dead_code_does_not_borrow_the_tables_of_other_code),
    T(optimised_code_that_is_read_long_after_its_sample_gives_no_inlined_frames),
    T(maglevs_code_without_positions_has_them_only_at_its_calls),
    T(no_frame_is_written_beyond_the_room_for_it),
    T(a_function_that_bpf_did_not_capture_must_own_its_frames_code),
    T(a_process_gives_up_its_caches_when_all_hold_too_much),
    T(code_that_is_compiled_anew_while_its_sample_waits_gives_no_inlined_frame_or_line),
    T(a_stub_that_replaces_code_while_its_sample_waits_does_not_name_the_frame),
    T(an_inlined_function_is_not_named_after_one_that_lay_there_before),
    T(a_function_behind_a_debug_info_is_named),
    T(functions_behind_debug_infos_do_not_borrow_each_others_code),
    T(builtins_that_are_said_to_lie_in_another_file_leave_nothing_in_its_frames),
    T(a_string_that_contains_itself_uses_up_a_bounded_allowance))
