#include "cli/view_options.h"

#include "base/log.h"
#include "cli/arguments.h"

static regex_t *make_pattern(const char *option, const char *text)
{
	regex_t *pattern = alloc_one(regex_t);

	parse_pattern(option, text, pattern);
	return pattern;
}

void view_options_apply(struct view *view, int option, char *argument)
{
	switch (option) {
	case VIEW_FOCUS:
		*array_add(&view->filters) =
			(struct view_filter){ make_pattern("--focus", argument), true };
		break;
	case VIEW_IGNORE:
		*array_add(&view->filters) =
			(struct view_filter){ make_pattern("--ignore", argument), false };
		break;
	case VIEW_GROUP_BY:
		if (!view_groups_by(view, argument))
			*array_add(&view->group_by) = argument;
		break;
	case VIEW_HIDE_NATIVE:
	case VIEW_SHOW_NATIVE:
		view->hides_native = option == VIEW_HIDE_NATIVE;
		view->shows_native = option == VIEW_SHOW_NATIVE;
		break;
	case VIEW_CALLERS:
		if (view->callers)
			usage_error("--callers was given twice; join the patterns with |");
		view->callers = make_pattern("--callers", argument);
		break;
	case VIEW_SORT:
		if (strcmp(argument, "self") != 0 && strcmp(argument, "total") != 0)
			usage_error("cannot sort by '%s'; give self or total", argument);
		view->order = strcmp(argument, "self") ? ORDER_BY_TOTAL : ORDER_BY_SELF;
		break;
	}
}

static void check_key(const struct profile *profile, const char *key)
{
	char number[LABEL_NUMBER_SIZE];

	for (uint32_t id = 0; id < profile_stack_count(profile); id++) {
		struct stack stack = profile_stack(profile, id);

		if (profile_label_text(profile, &stack, key, number))
			return;
	}
	log_line("no sample has the label %s; %s", key,
		 !strcmp(key, LABEL_THREAD) ? "record with --threads"
					    : "report --list-labels lists a stored profile's");
}

void view_options_show(const struct view *view, struct profile *profile)
{
	const struct quantity *quantity = &profile->quantity;
	char shown[QUANTITY_TEXT_SIZE], total[QUANTITY_TEXT_SIZE];
	uint64_t all = profile->samples;

	for (size_t i = 0; all && i < view->group_by.count; i++)
		check_key(profile, view->group_by.items[i]);
	view_apply(view, profile);
	if (all && !profile->samples)
		log_line("the view leaves none of the %s %s; -f top without it lists the names",
			 quantity_format(quantity, all, total), quantity_noun(quantity));
	else if (profile->samples < all)
		log_line("showing %s of %s %s", quantity_format(quantity, profile->samples, shown),
			 quantity_format(quantity, all, total), quantity_noun(quantity));
}
