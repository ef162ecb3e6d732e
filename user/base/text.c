#include "base/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

uint32_t text_next(const char **text)
{
	static const uint32_t smallest[] = { 0, 0x80, 0x800, 0x10000 };
	const uint8_t *bytes = (const uint8_t *)(*text)++;

	if (bytes[0] < 0x80)
		return bytes[0];
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
		return TEXT_REPLACEMENT;

	unsigned extra = 1 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
	uint32_t character = bytes[0] & (0x3f >> extra);

	for (unsigned i = 1; i <= extra; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return TEXT_REPLACEMENT;
		character = character << 6 | (bytes[i] & 0x3f);
	}
	if (character < smallest[extra] || character > 0x10ffff ||
	    (character >= 0xd800 && character <= 0xdfff))
		return TEXT_REPLACEMENT;
	*text += extra;
	/* XML forbids these two. */
	return character == 0xfffe || character == 0xffff ? TEXT_REPLACEMENT : character;
}

size_t text_encode(uint32_t character, char out[TEXT_CHARACTER_MAX])
{
	static const uint8_t markers[] = { 0, 0xc0, 0xe0, 0xf0 };

	if (!character || character > 0x10ffff || (character >= 0xd800 && character <= 0xdfff))
		character = TEXT_REPLACEMENT;

	size_t extra = (character > 0x7f) + (character > 0x7ff) + (character > 0xffff);

	out[0] = (char)(markers[extra] | character >> 6 * extra);
	for (size_t i = 1; i <= extra; i++)
		out[i] = (char)(0x80 | (character >> 6 * (extra - i) & 0x3f));
	return extra + 1;
}

bool text_is_control(uint32_t character)
{
	return character < 0x20 || (character >= 0x7f && character <= 0x9f) ||
	       character == 0x2028 || character == 0x2029;
}

bool text_is_plain(const char *text)
{
	while (*text >= ' ' && *text <= '~')
		text++;
	return !*text;
}

char *text_clean(const char *text)
{
	if (text_is_plain(text))
		return alloc_string(text);

	char *clean = alloc_bytes(3 * strlen(text) + 1);
	char *out = clean;

	while (*text) {
		const char *start = text;
		uint32_t character = text_next(&text);

		if (text_is_control(character))
			*out++ = ' ';
		else if (character == TEXT_REPLACEMENT)
			out = stpcpy(out, "\xef\xbf\xbd");
		else
			out = mempcpy(out, start, (size_t)(text - start));
	}
	*out = '\0';
	return clean;
}

char *text_format_clean(const char *format, va_list args)
{
	char line[4096];

	vsnprintf(line, sizeof(line), format, args);
	return text_clean(line);
}

const char *text_after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool text_starts_with_any(const char *text, const char *const *prefixes)
{
	while (prefixes && *prefixes && !text_after(text, *prefixes))
		prefixes++;
	return prefixes && *prefixes;
}

bool text_is_any(const char *text, const char *const *texts)
{
	while (texts && *texts && strcmp(text, *texts) != 0)
		texts++;
	return texts && *texts;
}

bool text_matches_any(const char *text, const char *const *patterns)
{
	while (patterns && *patterns && fnmatch(*patterns, text, 0))
		patterns++;
	return patterns && *patterns;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

size_t text_common_ending(const char *a, const char *b)
{
	size_t a_length = strlen(a), b_length = strlen(b), common = 0;

	while (common < a_length && common < b_length &&
	       a[a_length - 1 - common] == b[b_length - 1 - common])
		common++;
	return common;
}

int text_compare_backwards(const char *a, const char *b)
{
	size_t common = text_common_ending(a, b);
	size_t a_left = strlen(a) - common, b_left = strlen(b) - common;

	return (a_left ? (unsigned char)a[a_left - 1] : 0) -
	       (b_left ? (unsigned char)b[b_left - 1] : 0);
}

const char *text_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

const char *text_before_number(const char *start, const char *end)
{
	const char *at = end;

	while (at > start && isdigit((unsigned char)at[-1]))
		at--;
	return at < end && at > start && at[-1] == ':' ? at - 1 : NULL;
}

const char *text_next_line(const char *text)
{
	text += strcspn(text, "\r\n");
	return text + (text[0] == '\r' && text[1] == '\n' ? 2 : *text != '\0');
}

const char *text_skip_bom(const char *text)
{
	return text_after(text, TEXT_BOM) ?: text;
}

int text_hex_digit(char digit)
{
	if (digit >= '0' && digit <= '9')
		return digit - '0';
	digit |= 0x20;
	return digit >= 'a' && digit <= 'f' ? digit - 'a' + 10 : -1;
}

bool text_read_hex(const char **text, uint64_t *value)
{
	const char *at = *text;

	if (at[0] == '0' && (at[1] | 0x20) == 'x')
		at += 2;
	if (text_hex_digit(*at) < 0)
		return false;
	for (*value = 0; text_hex_digit(*at) >= 0; at++) {
		if (*value >> 60)
			return false;
		*value = *value << 4 | (uint64_t)text_hex_digit(*at);
	}
	*text = at;
	return true;
}
