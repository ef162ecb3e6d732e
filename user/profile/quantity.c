#include "profile/quantity.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/macros.h"

static void copy_name(char out[QUANTITY_NAME_SIZE], const char *name)
{
	for (size_t i = 0; name[i] && i < QUANTITY_NAME_SIZE - 1; i++)
		out[i] =
			isalnum((unsigned char)name[i]) || strchr("-:/.=", name[i]) ? name[i] : '_';
}

struct quantity quantity_make(const char *type, const char *unit)
{
	bool is_counted = !*unit || !strcmp(unit, "count") || !strcmp(unit, type);
	bool is_samples = !*type || !strcmp(type, QUANTITY_SAMPLES) || !strcmp(type, "sample");
	struct quantity quantity = { 0 };

	if (!strcmp(unit, QUANTITY_SAMPLES) || (is_samples && is_counted))
		return quantity;
	copy_name(quantity.type, *type ? type : "value");
	copy_name(quantity.unit, is_counted ? "" : unit);
	return quantity;
}

uint64_t quantity_nanoseconds(const struct quantity *quantity)
{
	static const char *const names[][2] = { { "nanoseconds", "ns" },
						{ "microseconds", "us" },
						{ "milliseconds", "ms" },
						{ "seconds", "s" } };
	uint64_t length = 1;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++, length *= 1000)
		if (!strcmp(quantity->unit, names[i][0]) || !strcmp(quantity->unit, names[i][1]))
			return length;
	return 0;
}

const char *quantity_noun(const struct quantity *quantity)
{
	if (quantity->unit[0])
		return quantity->unit;
	return quantity->type[0] ? quantity->type : QUANTITY_SAMPLES;
}

char *quantity_describe(const struct quantity *quantity, char out[QUANTITY_TEXT_SIZE])
{
	if (quantity->unit[0])
		snprintf(out, QUANTITY_TEXT_SIZE, "%s of %s", quantity->unit, quantity->type);
	else
		snprintf(out, QUANTITY_TEXT_SIZE, "%s", quantity_noun(quantity));
	return out;
}

char *quantity_format(const struct quantity *quantity, uint64_t count, char out[QUANTITY_TEXT_SIZE])
{
	int decimals = (int)quantity->decimals;

	for (; decimals && count % 10 == 0; decimals--)
		count /= 10;

	char *point = out + snprintf(out, QUANTITY_TEXT_SIZE, "%0*" PRIu64, decimals + 1, count) -
		      decimals;

	if (decimals) {
		memmove(point + 1, point, (size_t)decimals + 1);
		*point = '.';
	}
	return out;
}

static long double counts_in_one(unsigned decimals)
{
	long double counts = 1;

	while (decimals--)
		counts *= 10;
	return counts;
}

long double quantity_value(const struct quantity *quantity, uint64_t count)
{
	return (long double)count / counts_in_one(quantity->decimals);
}

uint64_t quantity_count(const struct quantity *quantity, long double value)
{
	uint64_t count = (uint64_t)(value * counts_in_one(quantity->decimals) + 0.5L);

	return count ? count : value > 0;
}

unsigned quantity_most_decimals(long double value, uint64_t limit)
{
	unsigned decimals = 0;

	while (decimals < QUANTITY_DECIMALS_MAX && (value *= 10) <= (long double)limit)
		decimals++;
	return decimals;
}
