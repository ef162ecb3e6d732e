#include "view/difference.h"

#include <math.h>

#include "base/nanoseconds.h"

/* Chance goes this far in about one of 16,000 functions. */
#define STANDARD_ERRORS 4
/* Two runs differ by this much however many samples they have. */
#define LEAST_CHANGE 0.05

struct scale scale_of(const struct profile *profile)
{
	enum measure measure = profile->view ? profile->view->measure : MEASURE_TIME;
	double period = (double)profile->period, base_period = (double)profile->base_period;

	if (period && base_period && measure == MEASURE_TIME)
		return (struct scale){ .measure = measure,
				       .now = period / SECOND,
				       .base = base_period / SECOND };
	if (period && base_period && measure == MEASURE_RATE && profile->duration &&
	    profile->base_duration)
		return (struct scale){ .measure = measure,
				       .now = 1000 * period / (double)profile->duration,
				       .base = 1000 * base_period /
					       (double)profile->base_duration };
	return (struct scale){ .measure = MEASURE_SHARE,
			       .now = percent(1, profile->samples),
			       .base = percent(1, profile->base_samples) };
}

const char *scale_unit(const struct scale *scale)
{
	static const char *const units[] = {
		[MEASURE_TIME] = " s", [MEASURE_RATE] = " ms/s", [MEASURE_SHARE] = "%"
	};

	return units[scale->measure];
}

struct difference difference_of(const struct scale *scale, uint64_t samples, uint64_t base_samples)
{
	double now = (double)samples * scale->now, base = (double)base_samples * scale->base;
	/* Had nothing changed, both would be Poisson counts around what the two give together. */
	double variance = (double)(samples + base_samples) * scale->now * scale->base;
	double noise = MAX(STANDARD_ERRORS * sqrt(variance), LEAST_CHANGE * base);

	return (struct difference){ now, base, fabs(now - base) > noise ? now - base : 0 };
}
