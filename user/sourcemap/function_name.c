#include "sourcemap/function_name.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

/* Text that is read backwards: what is left of it ends at `at`. */
struct prefix {
	const char *start;
	const char *at;
};

static bool is_in_identifier(char byte)
{
	return isalnum((uint8_t)byte) || byte == '_' || byte == '$' || byte == '#' || byte & 0x80;
}

static bool is_identifier(const char *name)
{
	while (is_in_identifier(*name))
		name++;
	return !*name;
}

static void skip_spaces(struct prefix *text)
{
	while (text->at > text->start && (text->at[-1] == ' ' || text->at[-1] == '\t'))
		text->at--;
}

/* Steps back over `token`, if the text ends with it and not with a longer word. */
static bool take(struct prefix *text, const char *token)
{
	size_t length = strlen(token);

	skip_spaces(text);
	if (length > (size_t)(text->at - text->start))
		return false;

	const char *first = text->at - length;

	if (memcmp(first, token, length) != 0 ||
	    (first > text->start && is_in_identifier(*first) && is_in_identifier(first[-1])))
		return false;
	text->at = first;
	return true;
}

/* Steps back to the `a` of "a =" or "a:", if it is `name`. */
static bool take_binding(struct prefix *text, const char *name)
{
	if (take(text, "="))
		return take(text, name);
	/* In "x ? a : () => {}", a is no key. */
	if (!take(text, ":") || !take(text, name))
		return false;

	struct prefix rest = *text;

	skip_spaces(&rest);
	return take(&rest, "{") || take(&rest, ",") ||
	       (rest.at > rest.start && rest.at[-1] == '\n');
}

/* Steps back from a constructor to its class's name, unless a member with braces is in between. */
static bool take_class(struct prefix *text, const char *name)
{
	while (text->at > text->start && !strchr("{}\"'`/", text->at[-1]))
		text->at--;
	if (!take(text, "{"))
		return false;

	struct prefix heritage = *text;

	skip_spaces(&heritage);
	while (heritage.at > heritage.start &&
	       (is_in_identifier(heritage.at[-1]) || heritage.at[-1] == '.'))
		heritage.at--;
	if (take(&heritage, "extends"))
		*text = heritage;
	if (take(text, "class"))
		return take_binding(text, name);
	if (!take(text, name))
		return false;

	struct prefix rest = *text;

	return take(&rest, "class");
}

/* Steps back from a function's start to the token that names it. */
static bool take_name(struct prefix *text, const char *name)
{
	/* webpack leaves a dropped name on the keyword. */
	if (!*name)
		return take(text, "function");
	if (take(text, name))
		return true;
	if (take(text, "constructor"))
		return take_class(text, name);
	take(text, "*");
	if (take(text, "function"))
		take(text, "async");
	return take_binding(text, name);
}

static size_t count_utf16_units(const char *text)
{
	size_t units = 0;

	while (*text)
		units += text_next(&text) > 0xffff ? 2 : 1;
	return units;
}

const char *sourcemap_function_name(const struct sourcemap *map,
				    const struct sourcemap_function *function)
{
	struct prefix text = { .start = function->text_before,
			       .at = strchr(function->text_before, '\0') };
	struct sourcemap_position token = function->start;
	struct sourcemap_origin origin;

	/* The first token of "a.run" or "get size" does not name the function. */
	if (!is_identifier(function->name) || !take_name(&text, function->name))
		return NULL;

	size_t distance = count_utf16_units(text.at);

	/* The token is on an earlier line, whose start may lie before `text_before`. */
	if (distance > token.column)
		return NULL;
	token.column -= (uint32_t)distance;
	return sourcemap_find(map, token, &origin) ? origin.name : NULL;
}
