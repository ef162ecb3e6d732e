/* Comparing a number of samples with the base's. output/viewer/difference.js agrees. */
#pragma once

#include "view/view.h"

/* What one sample is worth in each profile. */
struct scale {
	enum measure measure;
	double now;
	double base;
};

struct difference {
	double now;
	double base;
	double change; /* 0 unless it is significant */
};

/* By the measure of the profile's view, or by share if a profile does not know enough for that. */
struct scale scale_of(const struct profile *profile);

/* With a space before it if it needs one. */
const char *scale_unit(const struct scale *scale);

struct difference difference_of(const struct scale *scale, uint64_t samples, uint64_t base_samples);
