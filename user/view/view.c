#include "view/view.h"

#include "base/cleanup.h"
#include "view/parts.h"

struct pass {
	const struct view *view;
	struct profile *profile;
	struct boxes boxes;
	bool *matches;	/* for each filter, a row with each box */
	uint8_t *parts; /* if native code is hidden */
	ARRAY(uint32_t) frames;
};

static void free_pattern(regex_t *pattern)
{
	if (pattern)
		regfree(pattern);
	free(pattern);
}

void view_deinit(struct view *view)
{
	for (size_t i = 0; i < view->filters.count; i++)
		free_pattern(view->filters.items[i].pattern);
	free_pattern(view->callers);
	array_free(&view->filters);
	array_free(&view->group_by);
}

bool view_groups_by(const struct view *view, const char *key)
{
	for (size_t i = 0; i < view->group_by.count; i++)
		if (!strcmp(view->group_by.items[i], key))
			return true;
	return false;
}

static bool changes_stacks(const struct view *view)
{
	return view->filters.count || view->group_by.count || view->hides_native;
}

bool view_is_asked_for(const struct view *view)
{
	return changes_stacks(view) || view->shows_native || view->callers || view->order ||
	       view->has_measure;
}

static void match_boxes(struct pass *pass)
{
	const struct view *view = pass->view;
	size_t boxes = pass->boxes.all.count;

	pass->matches = alloc_zeroed(view->filters.count * boxes, sizeof(bool));
	for (size_t row = 0; row < view->filters.count; row++)
		for (size_t box = 0; box < boxes; box++)
			pass->matches[row * boxes + box] =
				!regexec(view->filters.items[row].pattern,
					 pass->boxes.all.items[box].label, 0, NULL, 0);
}

static bool is_kept(const struct pass *pass, const struct stack *stack)
{
	for (size_t row = 0; row < pass->view->filters.count; row++) {
		const bool *matches = pass->matches + row * pass->boxes.all.count;
		bool has_match = false;

		for (size_t depth = 0; depth < stack->depth && !has_match; depth++)
			has_match = matches[stack_box(&pass->boxes, stack, depth)];
		if (has_match != pass->view->filters.items[row].is_wanted)
			return false;
	}
	return true;
}

static uint32_t group_frame(struct profile *profile, const struct stack *stack, const char *key)
{
	char number[LABEL_NUMBER_SIZE];
	const char *value = profile_label_text(profile, stack, key, number);
	AUTO_FREE char *name =
		value ? alloc_printf("%s=%s", key, value) : alloc_printf("no %s", key);

	return profile_add_frame(profile,
				 &(struct frame_source){ .kind = FRAME_GROUP, .function = name });
}

static bool change_stack(struct stack *stack, void *context)
{
	struct pass *pass = context;
	const struct view *view = pass->view;
	bool groups_threads = view_groups_by(view, LABEL_THREAD), has_code = false;

	if (!is_kept(pass, stack))
		return false;
	pass->frames.count = 0;
	for (size_t i = 0; i < view->group_by.count; i++) {
		uint32_t frame = group_frame(pass->profile, stack, view->group_by.items[i]);

		*array_add(&pass->frames) = frame;
	}
	for (size_t depth = 0; depth < stack->depth; depth++) {
		enum frame_kind kind = profile_frame(pass->profile, stack->frames[depth])->kind;
		bool is_hidden =
			view->hides_native && frame_kind_is_code(kind) &&
			pass->parts[stack_box(&pass->boxes, stack, depth)] != PART_LANGUAGE;

		if (is_hidden || (groups_threads && kind == FRAME_THREAD))
			continue;
		*array_add(&pass->frames) = stack->frames[depth];
		has_code |= frame_kind_is_code(kind);
	}
	stack->frames = pass->frames.items;
	stack->depth = pass->frames.count;
	return has_code || !view->hides_native;
}

void view_apply(const struct view *view, struct profile *profile)
{
	struct pass pass = { .view = view, .profile = profile };

	profile->view = view;
	if (!changes_stacks(view))
		return;
	boxes_init(&pass.boxes, profile);
	match_boxes(&pass);
	pass.parts = view->hides_native ? parts_find(profile, &pass.boxes) : NULL;
	profile_change_stacks(profile, change_stack, &pass);
	boxes_deinit(&pass.boxes);
	free(pass.matches);
	free(pass.parts);
	array_free(&pass.frames);
}
