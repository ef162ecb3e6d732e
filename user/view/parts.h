/*
 * What part a function plays: the user's language, or the runtime's collector or compiler.
 *
 * A function that has a role goes by that. Any other goes by its name.
 */
#pragma once

#include "profile/boxes.h"

enum part {
	PART_NONE,
	PART_LANGUAGE, /* generated or interpreted, and not one of the runtime's own routines */
	PART_COLLECTOR,
	PART_BACKGROUND_COLLECTOR,
	PART_COMPILER,
	PART_STRIPPED, /* unnamed code in a file that calls the language, so it may be any of those
			*/
};

/* An `enum part` for each box. The caller frees it. */
uint8_t *parts_find(const struct profile *profile, const struct boxes *boxes);
