/* Writing any bytes so that they stay text, and valid UTF-8, inside another language. */
#pragma once

#include <stdio.h>

/* Writes at most `limit` characters, for element content or an attribute in double quotes. */
void escape_xml(FILE *out, const char *text, size_t limit);

/* Writes a JSON string, with its quotes. It is safe inside an HTML script element. */
void escape_json(FILE *out, const char *text);
