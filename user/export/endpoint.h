/* Posting to a Pyroscope server through libcurl. One thread at a time may use an endpoint. */
#pragma once

#include <stdatomic.h>

#include "export/credentials.h"
#include "export/pyroscope_request.h"

enum post_verdict {
	POST_ACCEPTED,
	POST_REFUSED,
	POST_TRY_AGAIN,
	POST_TRY_A_FEW_TIMES, /* the fault may be the request's, or may pass */
};

enum post_verdict endpoint_verdict(long status, const char *reply);

struct post_result {
	enum post_verdict verdict;
	uint64_t retry_after; /* nanoseconds, if the server said */
	char why[512];	      /* holds no secret */
};

/* `credentials` and `abandon` must outlive it. A post gives up soon after `*abandon` is set. */
struct endpoint *endpoint_create(const char *url, const struct credentials *credentials,
				 const atomic_bool *abandon, struct error *error);
void endpoint_destroy(struct endpoint *endpoint);

struct post_result endpoint_post(struct endpoint *endpoint,
				 const struct pyroscope_request *request);
