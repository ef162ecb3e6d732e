#include "sourcemap/url.h"

#include <ctype.h>
#include <string.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"

/* The length of "scheme:", or 0. */
static size_t scheme_length(const char *text)
{
	size_t length = 0;

	if (!isalpha((uint8_t)*text))
		return 0;
	while (isalnum((uint8_t)text[length]) || (text[length] && strchr("+-.", text[length])))
		length++;
	return text[length] == ':' ? length + 1 : 0;
}

bool url_has_scheme(const char *text)
{
	return scheme_length(text) > 0;
}

/* The length of what comes before the path: "scheme://host", "scheme:" or nothing. */
static size_t origin_length(const char *text)
{
	size_t length = scheme_length(text);

	if (length && text_after(text + length, "//"))
		length += 2 + strcspn(text + length + 2, "/");
	return length;
}

size_t url_unescape(char *text)
{
	char *out = text;

	for (const char *in = text; *in; in++) {
		if (*in == '%' && isxdigit((uint8_t)in[1]) && isxdigit((uint8_t)in[2]) &&
		    !text_after(in, "%00")) {
			*out++ = (char)(text_hex_digit(in[1]) << 4 | text_hex_digit(in[2]));
			in += 2;
		} else {
			*out++ = *in;
		}
	}
	*out = '\0';
	return (size_t)(out - text);
}

/* Only a local path has a root that ".." cannot leave: webpack://app/../a.ts is above the app. */
static void remove_dot_segments(char *location)
{
	char *path = location + origin_length(location);
	char *first = path + (*path == '/'), *floor = first, *out = first;

	for (const char *in = first; *in;) {
		size_t length = strcspn(in, "/"), step = length + (in[length] == '/');
		bool is_parent = length == 2 && text_after(in, "..");

		if (is_parent && out > floor) {
			for (out--; out > floor && out[-1] != '/';)
				out--;
		} else if (is_parent ? *location != '/' : length > (*in == '.' ? 1 : 0)) {
			out = (char *)memmove(out, in, step) + step;
			if (is_parent)
				floor = out;
		}
		in += step;
	}
	*out = '\0';
}

/* What follows the host in a file URL of this machine, or NULL. */
static const char *local_path(const char *url)
{
	static const char *const origins[] = { "file:", "file://", "file://localhost", NULL };
	size_t length = origin_length(url);

	for (const char *const *origin = origins; *origin; origin++)
		if (strlen(*origin) == length && !strncasecmp(url, *origin, length))
			return url[length] == '/' ? url + length : NULL;
	return NULL;
}

char *url_resolve(const char *url, const char *base)
{
	const char *path = local_path(url);
	AUTO_FREE char *reference = alloc_string(path ? path : url);
	size_t kept = 0;

	if (!url_has_scheme(url))
		kept = *url == '/' ? origin_length(base) : (size_t)(text_basename(base) - base);
	url_unescape(reference);

	char *location = alloc_printf("%.*s%s", (int)kept, base, reference);

	remove_dot_segments(location);
	return location;
}
