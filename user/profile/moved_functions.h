/*
 * Finding a function of the base again, in a profile of the same program at another path.
 *
 * Two releases or checkouts seldom share a directory, and by their full paths no function of one
 * could be compared with the other's. So one that only the base has is taken to have moved to one
 * that only the profile has, if they differ in nothing but the start of their paths, and no other
 * comes as close. A file that both have shows that nothing in or under its directory has moved.
 *
 * An edit above a function shifts its line. So a function that is left is taken for one on the
 * other side if they alone have their file, name and column. One that has kept its line shows that
 * none above it has shifted.
 */
#pragma once

#include "profile/profile.h"

/* For each name, that of the function which it moved to, or else 0. The caller frees them. */
uint32_t *moved_functions_find(const struct profile *profile);
