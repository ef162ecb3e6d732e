/* What the user has asked to see of a profile. Every format is written from the result. */
#pragma once

#include <regex.h>

#include "profile/profile.h"

enum measure {
	MEASURE_TIME,  /* for two runs of the same work */
	MEASURE_RATE,  /* time for each second recorded: for a service */
	MEASURE_SHARE, /* of all samples, which is all that folded stacks can tell */
};

enum view_order {
	ORDER_BY_DEFAULT,
	ORDER_BY_SELF,
	ORDER_BY_TOTAL,
};

struct view_filter {
	regex_t *pattern;
	bool is_wanted; /* a stack must have a frame that matches; otherwise it must have none */
};

/* A zeroed one changes nothing. Patterns are matched against frames as they are shown. */
struct view {
	ARRAY(struct view_filter) filters; /* a stack stays if it passes them all */
	ARRAY(const char *) group_by;	   /* the keys of labels, whose values become root frames */
	bool hides_native; /* frames that are not a language's go, and stacks that have no others */

	/* For the tables. */
	bool shows_native; /* even on a terminal */
	regex_t *callers;  /* or NULL */
	enum view_order order;
	enum measure measure; /* of differences */
	bool has_measure;     /* the user has chosen it */
};

void view_deinit(struct view *view);

bool view_groups_by(const struct view *view, const char *key);

bool view_is_asked_for(const struct view *view);

/* Replaces the profile's stacks. Its names keep their numbers. The view must outlive it. */
void view_apply(const struct view *view, struct profile *profile);
