/* From a frame as `perf script` prints it to one of a profile. */
#pragma once

#include "input/perf_script.h"
#include "profile/profile.h"

/* Returns its number. */
uint32_t perf_frame_add(struct profile *profile, const struct perf_frame *frame);
