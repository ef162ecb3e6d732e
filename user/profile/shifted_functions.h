/*
 * Finding a function of the base again, after an edit above it has changed its line.
 *
 * One that only the base has is taken for one that only the profile has, if they alone have their
 * file, name and column. A function that has kept its line shows that none above it has shifted.
 */
#pragma once

#include "profile/profile.h"

/* On which sides of a difference a function was sampled. */
enum side {
	IN_BASE = 1 << 0,
	IN_PROFILE = 1 << 1,
	IN_BOTH = IN_BASE | IN_PROFILE,
};

/* Both are by name. Adds to `moves`, whose entries also tell which files have moved where. */
void shifted_functions_find(const struct profile *profile, const uint8_t *sides, uint32_t *moves);
