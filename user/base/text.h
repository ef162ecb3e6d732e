/* Text from a target: any bytes at all, which must stay text wherever they are shown. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TEXT_REPLACEMENT 0xfffd
#define TEXT_BOM "\xef\xbb\xbf"

/*
 * Decodes the character at `*text`, which is not NUL, and steps over it. A byte that starts no
 * valid UTF-8 sequence gives TEXT_REPLACEMENT.
 */
uint32_t text_next(const char **text);

#define TEXT_CHARACTER_MAX 4

/* Writes UTF-8, and returns its length. NUL, and what is no character, become TEXT_REPLACEMENT. */
size_t text_encode(uint32_t character, char out[TEXT_CHARACTER_MAX]);

/* Whether a terminal or a line-based reader would act on the character. */
bool text_is_control(uint32_t character);

/* Whether it is all printable ASCII, and so needs no cleaning. */
bool text_is_plain(const char *text);

/* A copy in valid UTF-8, with a space for each control character. The caller frees it. */
char *text_clean(const char *text);

/* The same for a formatted line, which is cut at 4 KB. */
__attribute__((format(printf, 1, 0))) char *text_format_clean(const char *format, va_list args);

/* What follows `prefix`, or NULL if `text` does not start with it. */
const char *text_after(const char *text, const char *prefix);
/* Each list ends with NULL, or is NULL. Patterns are for fnmatch(). */
bool text_is_any(const char *text, const char *const *texts);
bool text_starts_with_any(const char *text, const char *const *prefixes);
bool text_matches_any(const char *text, const char *const *patterns);

bool text_ends_with(const char *text, const char *suffix);

/* How many bytes at their ends two texts have in common. */
size_t text_common_ending(const char *a, const char *b);

/* Like strcmp(), but from the last byte to the first. */
int text_compare_backwards(const char *a, const char *b);

/* The last component of a path. */
const char *text_basename(const char *path);

/* Where a last ":NUMBER" starts in the text from `start` to `end`, or NULL. */
const char *text_before_number(const char *start, const char *end);

/* Steps over a line and its ending, which is LF, CRLF or CR. At the end of the text, stays. */
const char *text_next_line(const char *text);

/* Steps over a byte order mark, if there is one. */
const char *text_skip_bom(const char *text);

/* Gives -1 if it is none. */
int text_hex_digit(char digit);

/* Reads a hexadecimal number, with or without "0x", and steps over it. Fails on overflow. */
bool text_read_hex(const char **text, uint64_t *value);
