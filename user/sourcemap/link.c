#include "sourcemap/link.h"

#include <limits.h>
#include <resolv.h>
#include <string.h>

/* resolv.h brings its own. */
#undef MIN
#undef MAX

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/redact.h"
#include "sourcemap/sourcemap.h"
#include "sourcemap/url.h"

static bool is_base64(const char *url, const char *comma)
{
	static const char marker[] = ";base64";
	size_t length = strlen(marker);

	return (size_t)(comma - url) >= length && !strncasecmp(comma - length, marker, length);
}

/* The media type and the charset are passed over, since a map is always JSON in UTF-8. */
static bool decode_data(struct sourcemap_link *link, const char *url, struct error *error)
{
	const char *comma = strchr(url, ',');

	if (!comma)
		return error_fail(error, "the inline source map has no data; build it again");

	/* A URL may leave out the padding, which b64_pton() wants. */
	size_t length = strlen(comma + 1);
	AUTO_FREE char *text = alloc_bytes(length + sizeof("=="));

	memcpy(text, comma + 1, length + 1);
	length = url_unescape(text);
	if (!is_base64(url, comma)) {
		link->bytes = alloc_copy(text, length + 1);
		link->size = length;
		return true;
	}
	if (length % 4 >= 2)
		memcpy(text + length, length % 4 == 2 ? "==" : "=\0", sizeof("=="));

	size_t room = length / 4 * 3 + 4;

	link->bytes = alloc_bytes(room);

	int size = b64_pton(text, (uint8_t *)link->bytes, room);

	if (size < 0)
		return error_fail(error, "the inline source map is not base64; build it again");
	link->size = (size_t)size;
	return true;
}

/* Unlike a URL, a path has no escapes and no query. */
static char *locate_script(const char *script)
{
	if (!url_has_scheme(script))
		return alloc_string(script);

	AUTO_FREE char *url = redact_path(script);

	return url_resolve(url, "");
}

static bool locate_file(struct sourcemap_link *link, const char *url, struct error *error)
{
	size_t length = strcspn(url, "?#");

	if (!length || length >= PATH_MAX)
		return error_fail(error, "the sourceMappingURL is no file's name; build it again");

	AUTO_FREE char *name = redact_path(url);
	AUTO_FREE char *script = link->base;
	/* That is a host's name, with the script's scheme. */
	bool has_host = name[0] == '/' && name[1] == '/';

	name[strcspn(name, "?#")] = '\0';
	link->base = url_resolve(name, script);
	if (has_host || *link->base != '/')
		return error_fail(error,
				  "the source map %.200s is not a local file, and is not fetched; "
				  "put it in the script, or beside it on disk",
				  has_host ? name : link->base);
	return true;
}

bool sourcemap_link_resolve(struct sourcemap_link *link, const char *url, const char *script,
			    struct error *error)
{
	*link = (struct sourcemap_link){ 0 };
	if (strlen(url) > 2 * SOURCEMAP_MAX_SIZE)
		return error_fail(error, "the inline source map is over %zu MiB; split the bundle",
				  SOURCEMAP_MAX_SIZE / MIB);

	link->base = locate_script(script);
	if (strncasecmp(url, "data:", 5) ? locate_file(link, url, error)
					 : decode_data(link, url, error))
		return true;
	sourcemap_link_deinit(link);
	return false;
}

void sourcemap_link_deinit(struct sourcemap_link *link)
{
	free(link->base);
	free(link->bytes);
	*link = (struct sourcemap_link){ 0 };
}
