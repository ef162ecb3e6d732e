/*
 * What part a function plays: the user's language, or the runtime's collector or compiler.
 *
 * This goes by names alone, so that stored profiles and folded stacks are seen as recordings are.
 */
#pragma once

#include "profile/boxes.h"

enum role {
	ROLE_NONE,
	ROLE_LANGUAGE, /* generated or interpreted, and not one of the runtime's own routines */
	ROLE_COLLECTOR,
	ROLE_COMPILER,
	ROLE_STRIPPED, /* unnamed code in a file that calls the language, so it may be either of
			  those */
};

/* An `enum role` for each box. The caller frees it. */
uint8_t *roles_find(const struct profile *profile, const struct boxes *boxes);
