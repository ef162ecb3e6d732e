/* A profile's typed values, and the line that sums them up. */
#include <inttypes.h>
#include <stdio.h>

#include "base/nanoseconds.h"
#include "profile/profile.h"

size_t profile_value_types(const struct profile *profile, struct value_type types[VALUES_MAX])
{
	const struct quantity *quantity = &profile->quantity;

	types[0] = (struct value_type){ *quantity->type ? quantity->type : QUANTITY_SAMPLES,
					*quantity->unit ? quantity->unit : "count", 1 };
	types[1] = (struct value_type){ VALUE_WALL, "nanoseconds", profile->period };
	types[1 + profile->is_wall] =
		(struct value_type){ "cpu", "nanoseconds", profile->period, true };
	return profile_has_rate(profile) ? 2 + profile->is_wall : 1;
}

void profile_describe(const struct profile *profile, char *out, size_t size)
{
	char duration[48] = "", rate[64] = "", base[128] = "", waiting[48] = "";
	char number[QUANTITY_TEXT_SIZE], what[QUANTITY_TEXT_SIZE];
	const struct quantity *quantity = &profile->quantity;

	if (profile->duration)
		snprintf(duration, sizeof(duration), " in %.1f s",
			 (double)profile->duration / SECOND);
	/* What does not give its rate, as folded stacks do not, does not give its losses either. */
	if (profile->dropped)
		snprintf(rate, sizeof(rate), ", %" PRIu64 " dropped", profile->dropped);
	if (profile_has_rate(profile))
		snprintf(rate, sizeof(rate), " at %.0f Hz, %" PRIu64 " dropped",
			 (double)SECOND / (double)profile->period, profile->dropped);
	if (profile->is_wall)
		snprintf(waiting, sizeof(waiting), ", %.1f%% waiting",
			 percent(profile->waiting_samples, profile->samples));
	if (profile->base_samples)
		snprintf(base, sizeof(base), "; the base has %s",
			 quantity_format(quantity, profile->base_samples, number));
	snprintf(out, size, "%s %s%s%s, %.1f%% of frames unnamed, %.1f%% of stacks whole%s%s",
		 quantity_format(quantity, profile->samples, number),
		 quantity_describe(quantity, what), duration, rate,
		 percent(profile->unnamed_frames, profile->code_frames),
		 percent(profile->samples - profile->truncated_samples, profile->samples), waiting,
		 base);
}
