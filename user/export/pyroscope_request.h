/* One window as the requests that Pyroscope will take: one for each service, split to fit. */
#pragma once

#include "export/series_limit.h"
#include "profile/protobuf.h"

/* A zeroed one is empty. */
struct pyroscope_request {
	char *name;    /* SERVICE{KEY=VALUE,...} */
	uint64_t from; /* nanoseconds since 1970 */
	uint64_t until;
	struct proto_buffer body; /* pprof, in gzip */
	size_t plain_size;	  /* which is what the server's limits count */
};

struct pyroscope_requests {
	ARRAY(struct pyroscope_request) all;
};

/*
 * `window` is as read from pprof, and is changed. It always gives the same samples to the request
 * of the same number, whatever `series` does to their labels, so a later run can go on with it.
 */
struct pyroscope_requests pyroscope_requests_make(struct profile *window,
						  struct series_limit *series, uint64_t now);
void pyroscope_requests_deinit(struct pyroscope_requests *requests);

struct pyroscope_request pyroscope_request_copy(const struct pyroscope_request *request);
/* Leaves it empty. */
void pyroscope_request_deinit(struct pyroscope_request *request);
