#include "base/redact.h"

#include <ctype.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

#define DATA_SCHEME "data:"

static const char *skip_media_word(const char *text)
{
	while (isalnum((uint8_t)*text) || (*text && strchr("+-.", *text)))
		text++;
	return text;
}

/* Whether a media type and data follow. Otherwise "data" is the name of a function or a module. */
static bool is_data(const char *rest)
{
	rest = text_after(rest, "//") ?: rest;
	rest += strspn(rest, " ");

	const char *end = skip_media_word(rest);

	if (end > rest && *end == '/')
		end = skip_media_word(end + 1);
	return *end == ',' || *end == ';';
}

/* Where the text of a data URL starts, or else the end. */
static char *find_data(char *text)
{
	for (char *at = text; (at = strcasestr(at, DATA_SCHEME)); at++)
		if ((at == text || !isalnum((uint8_t)at[-1])) && is_data(at + strlen(DATA_SCHEME)))
			return at + strlen(DATA_SCHEME);
	return strchr(text, '\0');
}

/* Where a query or a fragment starts, or else the end. Names in many languages have ? and #. */
static char *find_query(char *text)
{
	bool is_url = false, is_path = false;

	for (; *text; text++) {
		is_url |= *text == ':' && text_after(text, "://");
		is_path = *text != ' ' && (is_path || *text == '/' || *text == '.');
		if (is_url ? *text == '?' || *text == '#'
			   : is_path && *text == '?' && isalnum((uint8_t)text[1]))
			break;
	}
	return text;
}

static void remove_credentials(char *text)
{
	char *out = text;

	for (const char *in = text; *in;) {
		bool is_before_host = text_after(in, in == text && *in == '/' ? "//" : "://");
		size_t step = is_before_host ? strcspn(in, "/") + 2 : 1;

		out = (char *)memmove(out, in, step) + step;
		in += step;

		const char *at = is_before_host ? memrchr(in, '@', strcspn(in, "/?#")) : NULL;

		/* A bundler may have a package in place of the host, as in webpack://@shop/api. */
		if (at && at > in)
			in = at + 1;
	}
	*out = '\0';
}

/* Returns where the rest of the text is to be removed from. */
static char *find_secret_end(char *text)
{
	remove_credentials(text);

	char *data = find_data(text), *query = find_query(text);

	return data < query ? data : query;
}

char *redact_path(const char *path)
{
	char *copy = alloc_string(path);

	*find_secret_end(copy) = '\0';
	return copy;
}

char *redact_name(const char *name)
{
	char *copy = alloc_string(name), *cut = find_secret_end(copy);
	const char *position = strchr(cut, '\0');

	for (int i = 0; i < 2; i++)
		position = text_before_number(cut, position) ?: position;
	memmove(cut, position, strlen(position) + 1);
	return copy;
}
