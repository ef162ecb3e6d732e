/*
 * Taking a program's data out of the URLs that it has loaded code from.
 *
 * What says where the code is stays: the scheme, the host and the path. A user, a password, a
 * query, a fragment and all that follows "data:" can be secret, and are removed. The caller frees
 * each result.
 */
#pragma once

char *redact_path(const char *path);

/* For a runtime's name for some code, which may end with a path and then :LINE or :LINE:COLUMN. */
char *redact_name(const char *name);
