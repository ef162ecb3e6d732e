/*
 * Finding a function of the base again, in a profile of the same program at another path.
 *
 * Two releases or checkouts seldom share a directory, and by their full paths no function of one
 * could be compared with the other's. So one that only the base has is taken to have moved to one
 * that only the profile has, if they differ in nothing but the start of their paths, and no other
 * comes as close. A file that both have shows that nothing in or under its directory has moved.
 * Those that are left are then looked for at other lines, by shifted_functions.h.
 */
#pragma once

#include "profile/profile.h"

/* For each name, that of the function which it moved to, or else 0. The caller frees them. */
uint32_t *moved_functions_find(const struct profile *profile);
