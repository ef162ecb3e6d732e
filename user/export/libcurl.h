/*
 * libcurl, loaded only when there is something to push.
 *
 * It brings some thirty libraries with it. They would double the time that jitprof takes to start,
 * and have no business in a root process that sends nothing.
 */
#pragma once

#include <curl/curl.h>

#include "base/error.h"

/* clang-format off */
#define LIBCURL_FUNCTIONS(X)                                                                   \
	X(global_init) X(global_cleanup) X(free) X(slist_append) X(slist_free_all)             \
	X(easy_init) X(easy_cleanup) X(easy_setopt) X(easy_getinfo) X(easy_perform)            \
	X(easy_escape) X(easy_strerror) X(url) X(url_set) X(url_get) X(url_cleanup)
/* clang-format on */

#define LIBCURL_MEMBER(name) __typeof__(curl_##name) *name;

struct libcurl {
	LIBCURL_FUNCTIONS(LIBCURL_MEMBER)
};

bool libcurl_load(struct libcurl *libcurl, struct error *error);
