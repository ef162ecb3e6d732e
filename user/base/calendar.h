/* Times and spans as people write them. The results are in nanoseconds; times are since 1970. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Seconds, or numbers with units: 90, 0.5, 15m, 1h30m, 7d, 2w. */
bool calendar_read_span(const char *text, uint64_t *span);

/*
 * ISO 8601, local unless it has a zone; a time of day, for the last time that it was; Unix seconds;
 * "now"; or a span before now, as -15m or now-15m.
 */
bool calendar_read_time(const char *text, uint64_t now, uint64_t *time);
