/*
 * The URLs in and around a source map, as locations.
 *
 * A location is an absolute path for a local file, and otherwise a URL or a bare name. Its
 * percent-escapes are decoded and its dot segments are resolved. The caller frees each result.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool url_has_scheme(const char *text);

/* Decodes percent-escapes in place, and returns the new length. %00 and a stray % stay. */
size_t url_unescape(char *text);

/* The location that `url` refers to from the location `base`. A ? or # is part of the name. */
char *url_resolve(const char *url, const char *base);
