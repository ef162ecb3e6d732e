#include "output/escape.h"

#include <string.h>

#include "base/text.h"

void escape_xml(FILE *out, const char *text, size_t limit)
{
	for (; *text && limit; limit--) {
		const char *start = text;
		uint32_t character = text_next(&text);

		if (text_is_control(character))
			putc(' ', out);
		else if (character == TEXT_REPLACEMENT || strchr("<>&\"'", *start))
			fprintf(out, "&#%u;", character);
		else
			fwrite_unlocked(start, 1, (size_t)(text - start), out);
	}
}

void escape_json(FILE *out, const char *text)
{
	putc('"', out);
	while (*text) {
		const char *start = text;
		uint32_t character = text_next(&text);

		if (text_is_control(character) || character == TEXT_REPLACEMENT || character == '<')
			fprintf(out, "\\u%04x", character);
		else if (character == '"' || character == '\\')
			fprintf(out, "\\%c", *start);
		else
			fwrite_unlocked(start, 1, (size_t)(text - start), out);
	}
	putc('"', out);
}
