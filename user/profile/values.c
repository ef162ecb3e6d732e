#include "profile/values.h"

size_t profile_value_types(const struct profile *profile, struct value_type types[VALUES_MAX])
{
	const struct quantity *quantity = &profile->quantity;

	types[0] = (struct value_type){ quantity->type[0] ? quantity->type : QUANTITY_SAMPLES,
					quantity->unit[0] ? quantity->unit : "count", 1 };
	/* Folded stacks do not say how long a sample is. */
	if (!quantity_is_whole_samples(quantity) || !profile->period)
		return 1;
	types[1] = (struct value_type){ profile->is_wall ? VALUE_WALL : VALUE_CPU, "nanoseconds",
					profile->period };
	types[2] = (struct value_type){ VALUE_CPU, "nanoseconds", profile->period, true };
	return 2 + profile->is_wall;
}
