/* One window as the requests that Pyroscope will take: one for each service, split to fit. */
#pragma once

#include "profile/profile.h"
#include "profile/protobuf.h"

struct pyroscope_request {
	char *name;    /* SERVICE{KEY=VALUE,...} */
	uint64_t from; /* nanoseconds since 1970 */
	uint64_t until;
	struct proto_buffer body; /* pprof, in gzip */
};

/* A zeroed one is empty. */
struct pyroscope_requests {
	ARRAY(struct pyroscope_request) all;
	size_t bytes; /* of their bodies */
};

/*
 * A window gives the same requests, in the same order, before it is stored and after it is read
 * back. So a count of requests says where a later run must go on.
 */
struct pyroscope_requests pyroscope_requests_make(const struct profile *window);
struct pyroscope_requests pyroscope_requests_copy(const struct pyroscope_requests *requests);
void pyroscope_requests_deinit(struct pyroscope_requests *requests);
