/*
 * What the functions of a finished profile are called in its outputs.
 *
 * A function is shown by its name, unless another located function has that name too. It then gets
 * as much more of its path as tells their files apart, and within one file, its line and column:
 * "list users/views.js:3", "(anonymous) min.js:1:212".
 *
 * Folded stacks and older files give only names. Such a function is shown by its name, and so is
 * taken for the located one that is shown alike, if there is one.
 */
#pragma once

#include "profile/profile.h"

struct shown_names {
	const struct profile *profile;
	uint32_t count;	 /* of the profile's names, when this was made */
	uint32_t *moves; /* see moved_functions.h */
	char **longer;	 /* for each name in the profile; NULL if it is shown as it is */
};

void shown_names_init(struct shown_names *names, const struct profile *profile);
void shown_names_deinit(struct shown_names *names);

static inline const char *shown_name(const struct shown_names *names, uint32_t function)
{
	if (names->moves[function])
		function = names->moves[function];
	return names->longer[function] ? names->longer[function]
				       : profile_name(names->profile, function);
}
