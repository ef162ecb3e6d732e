/* A V8 that keeps something elsewhere than the layout says. test_v8_offsets.py tries real ones. */
#include "scene_asserts.h"

#define NODE_24 4
#define ENOUGH_SAMPLES 40

static struct v8_process *process_of(const struct scene *scene)
{
	return CONTAINER_OF(scene->base.vm, struct v8_process, vm);
}

static struct scene *create(void)
{
	return scene_create(v8_layout_of_version(NODE_24), GENERATED);
}

static void resolve_many(struct scene *scene)
{
	for (int i = 0; i < ENOUGH_SAMPLES; i++)
		scene_resolve(scene);
}

static void assert_reported(struct scene *scene, enum v8_subject subject, const char *stack)
{
	assert_has(scene, stack);
	resolve_many(scene);
	for (size_t i = 0; i < V8_AUDIT_SUBJECTS; i++)
		assert_int_equal(process_of(scene)->heap.audit.is_reported[i], i == subject);
	scene_destroy(scene);
}

TEST(a_layout_that_is_right_fails_no_check)
{
	const struct v8_layout *version;

	for (size_t i = 0; (version = v8_layout_of_version(i)); i++) {
		struct scene *scene = scene_create(version, GENERATED);
		const struct v8_audit *audit = &process_of(scene)->heap.audit;

		resolve_many(scene);
		for (size_t subject = 0; subject < V8_AUDIT_SUBJECTS; subject++)
			assert_true(audit->passed[subject] && !audit->failed[subject]);
		scene_destroy(scene);
	}
}

/* Each function would otherwise be taken for the first of its script. */
TEST(a_literal_that_has_moved_gives_no_name)
{
	struct scene *scene = create();

	for (int i = 0; i < FUNCTIONS; i++)
		put_int(&scene->heap, scene->shared[i],
			scene->heap.layout.shared_script + V8_LITERAL_AFTER_SCRIPT, 0);
	for (int i = 0; i < 3; i++)
		scene->frames[i].identity.literal = 0;
	assert_reported(scene, V8_AUDIT_SCRIPTS,
			";Builtin:Interpret@0;[unknown]@0;[unknown]@0;spin");
}

TEST(a_script_with_a_field_more_gives_no_name)
{
	struct scene *scene = create();

	put_word(&scene->heap, scene->script, V8_SCRIPT_LINE_OFFSET, scene->heap.undefined);
	assert_reported(scene, V8_AUDIT_SCRIPTS,
			";Builtin:Interpret@0;[unknown]@0;[unknown]@0;spin");
}

/* The function would otherwise be taken for an anonymous one. */
TEST(a_scope_with_a_slot_more_gives_no_name)
{
	struct scene *scene = create();
	struct fake_heap *heap = &scene->heap;
	int slot = scene_name_slot(scene);

	for (int i = 0; i < FUNCTIONS; i++) {
		put_word(heap, scene->scopes[i], slot, 0);
		put_word(heap, scene->scopes[i], slot + WORD_SIZE, scene->fast_name);
	}
	assert_reported(scene, V8_AUDIT_NAMES, ";Builtin:Interpret@0;[unknown]@0;[unknown]@0;spin");
}

TEST(a_regular_expression_whose_code_has_moved_has_no_pattern)
{
	struct scene *scene = create();

	literals_add_text(&scene->base.resolver.literals, "/a+/", strlen("/a+/"));
	put_word(&scene->heap, scene->stack[1][2], 56, 0);
	assert_reported(scene, V8_AUDIT_REGEXPS, ";Builtin:Exec@0;RegExp@0");
}

TEST(code_that_has_lost_its_data_is_no_fault_once_other_code_has_passed)
{
	struct scene *scene = create();
	struct v8_audit *audit = &process_of(scene)->heap.audit;

	scene_resolve(scene);
	put_word(&scene->heap, scene->optimised, scene->heap.layout.code_deopt_data, 0);
	/* Its header is then another, so it is read again. */
	put_word(&scene->heap, scene->optimised_start, -WORD_SIZE, 1);
	scene->stack[2][SCENE_FRAME_WORDS - 1] += 4;
	resolve_many(scene);
	assert_true(audit->failed[V8_AUDIT_OPTIMISED_CODE] >= ENOUGH_SAMPLES - 1);
	assert_false(audit->is_reported[V8_AUDIT_OPTIMISED_CODE]);
	scene_destroy(scene);
}

RUN(T(code_that_has_lost_its_data_is_no_fault_once_other_code_has_passed),
    T(a_layout_that_is_right_fails_no_check), T(a_literal_that_has_moved_gives_no_name),
    T(a_script_with_a_field_more_gives_no_name), T(a_scope_with_a_slot_more_gives_no_name),
    T(a_regular_expression_whose_code_has_moved_has_no_pattern))
