/* What C leaves out: array sizes, extremes, units and the owner of an embedded member. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, as qsort() wants. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define ALIGN_UP(value, unit) (((value) + (unit)-1) / (unit) * (unit))
/* Of texts. It ends with NULL. */
#define LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })

#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

static inline double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}
