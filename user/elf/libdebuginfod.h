/* libdebuginfod, loaded only when there is something to download, since it brings libcurl. */
#pragma once

#include <elfutils/debuginfod.h>

#include "base/error.h"

#define LIBDEBUGINFOD_FUNCTIONS(X) \
	X(begin) X(find_debuginfo) X(set_progressfn) X(get_url) X(set_user_data)

#define LIBDEBUGINFOD_MEMBER(name) __typeof__(debuginfod_##name) *name;

struct libdebuginfod {
	LIBDEBUGINFOD_FUNCTIONS(LIBDEBUGINFOD_MEMBER)
};

bool libdebuginfod_load(struct libdebuginfod *library, struct error *error);

/* What was given to set_user_data(). A callback has only the client, and so cannot use the table.
 */
void *libdebuginfod_user_data(debuginfod_client *client);
