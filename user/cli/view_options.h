/* The options that choose a view, which `record` and `report` share. */
#pragma once

#include "view/view.h"

enum view_option {
	VIEW_FOCUS = 512,
	VIEW_IGNORE,
	VIEW_GROUP_BY,
	VIEW_HIDE_NATIVE,
	VIEW_SHOW_NATIVE,
	VIEW_CALLERS,
	VIEW_SORT,
};

// clang-format off
#define VIEW_LONG_OPTIONS \
	{ "focus", required_argument, NULL, VIEW_FOCUS }, \
	{ "ignore", required_argument, NULL, VIEW_IGNORE }, \
	{ "group-by", required_argument, NULL, VIEW_GROUP_BY }, \
	{ "hide-native", no_argument, NULL, VIEW_HIDE_NATIVE }, \
	{ "show-native", no_argument, NULL, VIEW_SHOW_NATIVE }, \
	{ "callers", required_argument, NULL, VIEW_CALLERS }, \
	{ "sort", required_argument, NULL, VIEW_SORT }
// clang-format on

/* Ignores any other option. Exits on wrong usage. */
void view_options_apply(struct view *view, int option, char *argument);

/* Applies the view, and says what it has left out or could not find. */
void view_options_show(const struct view *view, struct profile *profile);
