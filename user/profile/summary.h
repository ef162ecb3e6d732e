/* One line on what a profile has collected and what was lost. */
#pragma once

#include "profile/profile.h"

void profile_describe(const struct profile *profile, char *out, size_t size);
