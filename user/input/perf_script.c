#include "input/perf_script.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

#define DIGITS "0123456789"
#define BLANKS " \t"

static const char *next_word(const char *at)
{
	at += strcspn(at, BLANKS);
	return at + strspn(at, BLANKS);
}

/* SECONDS.FRACTION: */
static bool read_time(const char *word, uint64_t *time)
{
	const char *point = word + strspn(word, DIGITS);
	size_t digits = *point == '.' ? strspn(point + 1, DIGITS) : 0;

	if (point == word || !digits || digits > 9 || point[1 + digits] != ':')
		return false;

	uint64_t fraction = strtoull(point + 1, NULL, 10);

	for (; digits < 9; digits++)
		fraction *= 10;
	*time = strtoull(word, NULL, 10) * SECOND + fraction;
	return true;
}

static bool read_ids(const char *word, struct perf_header *header)
{
	char *end;

	header->pid = 0;
	header->tid = (uint32_t)strtoul(word, &end, 10);
	if (*end == '/') {
		header->pid = header->tid;
		header->tid = (uint32_t)strtoul(end + 1, &end, 10);
	}
	return isdigit((unsigned char)*word) && isblank((unsigned char)*end);
}

/* The name can hold spaces and numbers, so the line is known by its time. */
bool perf_script_header(const char *line, struct perf_header *header)
{
	const char *word = line + strspn(line, BLANKS), *ids = "";
	struct perf_header found;

	if (*line == '\t' || *line == '#')
		return false;
	for (; *word && !(read_time(word, &found.time) && read_ids(ids, &found));
	     word = next_word(word))
		if (*word != '[')
			ids = word;
	if (!*word)
		return false;

	found.rest = word = next_word(word);
	for (int i = 0; i < 2 && *word; i++, word = next_word(word)) {
		if (word[strcspn(word, BLANKS) - 1] == ':') {
			found.rest = next_word(word);
			break;
		}
	}
	*header = found;
	return true;
}

bool perf_script_frame(const char *text, struct perf_frame *frame)
{
	text += strspn(text, BLANKS);
	if (!text_read_hex(&text, &frame->address) || (*text && *text != ' '))
		return false;
	frame->symbol = text + (*text == ' ');
	frame->file = strchr(text, '\0');

	/* A symbol can hold brackets too, and so can the file: "(/a (deleted))". */
	int depth = 0;

	for (const char *at = frame->file - 1; at > text && (depth || *at == ')'); at--) {
		depth += (*at == ')') - (*at == '(');
		if (!depth && at[-1] == ' ')
			frame->file = at;
		if (!depth)
			break;
	}
	return true;
}
