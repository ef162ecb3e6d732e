/*
 * A bound on the series that we keep active at a server. Pyroscope makes one of each set of labels
 * for each of our two kinds of value, and by default lets a tenant have 5,000.
 *
 * Whatever has a place keeps it for as long as it is sent, so a series has no gaps.
 */
#pragma once

#include "base/clock.h"
#include "profile/profile.h"

#define SERIES_MAX_SERVICES 250
#define SERIES_MAX_LABEL_SETS 500
/* Pyroscope forgets a series after ten idle minutes, and looks once a minute. */
#define SERIES_LIFETIME (660 * SECOND)
#define SERIES_OTHER_SERVICE "other"

struct series_places {
	ARRAY(struct series_place) all;
	bool warned_full;
};

/* A zeroed one is empty. */
struct series_limit {
	struct series_places services;
	struct series_places label_sets;
};

void series_limit_deinit(struct series_limit *limit);

/*
 * Returns the labels to send in place of the set `labels`: those, if they have a place; or else
 * those that do not tell processes apart; and if even the service has no place, under another name.
 */
uint32_t series_limit_apply(struct series_limit *limit, struct profile *window, uint32_t labels,
			    uint64_t now);
