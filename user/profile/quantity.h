/*
 * What a profile's counts are of. Ours are whole samples, which a zeroed quantity stands for.
 * Another tool's may be of bytes, nanoseconds or events, or have fractions.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define QUANTITY_SAMPLES "samples"
#define QUANTITY_DECIMALS_MAX 40
#define QUANTITY_NAME_SIZE 48
#define QUANTITY_TEXT_SIZE 104

/* The names hold nothing that JSON or XML would need escaped. */
struct quantity {
	char type[QUANTITY_NAME_SIZE]; /* such as "inuse_space"; empty for samples */
	char unit[QUANTITY_NAME_SIZE]; /* such as "bytes"; empty if the type is simply counted */
	unsigned decimals;	       /* a count of 125 with one of these is 12.5 */
};

/* From a pair as pprof has them, such as "samples" and "count". They may be any bytes. */
struct quantity quantity_make(const char *type, const char *unit);

static inline bool quantity_is_whole_samples(const struct quantity *quantity)
{
	return !quantity->type[0] && !quantity->decimals;
}

/* How many nanoseconds the unit is; or 0 if it is not of time. */
uint64_t quantity_nanoseconds(const struct quantity *quantity);

/* What follows a number: "samples", "bytes", "inuse_objects". */
const char *quantity_noun(const struct quantity *quantity);

/* These two return `out`. The first gives "samples", or "bytes of inuse_space". */
char *quantity_describe(const struct quantity *quantity, char out[QUANTITY_TEXT_SIZE]);
char *quantity_format(const struct quantity *quantity, uint64_t count,
		      char out[QUANTITY_TEXT_SIZE]);

long double quantity_value(const struct quantity *quantity, uint64_t count);

/* The nearest count, except that only zero gives zero. */
uint64_t quantity_count(const struct quantity *quantity, long double value);

/* The most decimals with which the count of `value` is within `limit`. */
unsigned quantity_most_decimals(long double value, uint64_t limit);
