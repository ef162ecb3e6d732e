/* One window as the requests that Pyroscope will take: one for each service, split to fit. */
#pragma once

#include "profile/profile.h"
#include "profile/protobuf.h"

/* Its limits, unless it is configured otherwise. */
#define PARCEL_MAX_STACKS 16000
#define PARCEL_MAX_BYTES (4u << 20)

struct parcel {
	char *name;		  /* SERVICE{KEY=VALUE,...} */
	struct proto_buffer body; /* pprof, in gzip */
};

struct parcels {
	ARRAY(struct parcel) all;
};

/* The same window always gives the same parcels, in the same order. */
struct parcels parcels_make(const struct profile *window);
void parcels_deinit(struct parcels *parcels);
