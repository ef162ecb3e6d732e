#include "input/perf_script.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "input/input.h"
#include "input/lines.h"

#define UNKNOWN "[unknown]"
#define HEX_DIGITS DIGITS "abcdef"
/* Of fields, with the blank before them. */
#define ID_WIDTH 6
#define PERIOD_WIDTH 11
#define ADDRESS_WIDTH 17
/* A name has up to 8 words, and there are fewer other fields. */
#define HEADER_WORDS 18

struct word {
	const char *start;
	size_t length;
	size_t width; /* with the blanks before it */
};

static struct word word_at(const char *at)
{
	size_t blanks = strspn(at, BLANKS), length = strcspn(at + blanks, BLANKS);

	return (struct word){ .start = at + blanks, .length = length, .width = blanks + length };
}

static const char *end_of(struct word word)
{
	return word.start + word.length;
}

/* A line's first field has no blank before it. */
static struct word first_word(const char *line)
{
	struct word word = word_at(line);

	word.width++;
	return word;
}

static bool consists_of(struct word word, const char *characters)
{
	return word.length && strspn(word.start, characters) >= word.length;
}

static bool is_address(struct word word)
{
	return word.width >= ADDRESS_WIDTH && word.length <= 16 && consists_of(word, HEX_DIGITS);
}

static bool is_period(struct word word)
{
	return word.width >= PERIOD_WIDTH && !is_address(word) && consists_of(word, DIGITS);
}

static bool is_event(struct word word)
{
	return word.length > 1 && end_of(word)[-1] == ':';
}

static bool is_cpu(struct word word)
{
	return word.length >= strlen("[000]") && *word.start == '[' &&
	       consists_of(word, "[]-" DIGITS);
}

/* A thread that has gone is -1. */
static bool is_ids(struct word word)
{
	return consists_of(word, DIGITS "/-") && isdigit((unsigned char)end_of(word)[-1]);
}

static bool is_padded_ids(struct word word)
{
	return is_ids(word) && (word.width >= ID_WIDTH || memchr(word.start, '/', word.length));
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

static void read_ids(const char *word, struct perf_header *header)
{
	char *end;

	header->has_ids = true;
	header->tid = (uint32_t)strtoul(word, &end, 10);
	if (*end == '/') {
		header->pid = header->tid;
		header->tid = (uint32_t)strtoul(end + 1, &end, 10);
	}
}

/* Reads "COMM IDS [CPU] MODE DATE TIME_OF_DAY", from its end. */
static void read_thread(const struct word *words, size_t count, bool expects_ids,
			struct perf_header *header)
{
	if (count > 1 && words[count - 2].length == strlen("2000-01-01") &&
	    consists_of(words[count - 2], DIGITS "-") && consists_of(words[count - 1], DIGITS ":."))
		count -= 2;
	if (count > 1 && consists_of(words[count - 1], "KUHGgMESp") &&
	    (is_cpu(words[count - 2]) || is_padded_ids(words[count - 2])))
		count--;
	if (count && is_cpu(words[count - 1]))
		count--;
	if (count && (expects_ids ? is_ids : is_padded_ids)(words[count - 1]))
		read_ids(words[--count].start, header);
	if (count)
		header->comm =
			(struct perf_text){ words[0].start,
					    (size_t)(end_of(words[count - 1]) - words[0].start) };
}

/* Reads "PERIOD EVENT:". `word` is the first from `at` on. */
static void read_event(const char *at, struct word word, struct perf_header *header)
{
	struct word next = word_at(end_of(word));

	/* The padding after "PID/TID" can make a period as wide as an address. */
	if (is_period(word) || (consists_of(word, DIGITS) && word.length < PERIOD_WIDTH &&
				(is_event(next) || (!next.length && !is_address(word))))) {
		header->period = strtoull(word.start, NULL, 10);
		at = end_of(word);
		word = next;
	}
	if (is_event(word)) {
		header->event = (struct perf_text){ word.start, word.length - 1 };
		at = end_of(word);
	}
	header->rest = at;
}

bool perf_script_header(const char *line, bool expects_ids, struct perf_header *header)
{
	struct word words[HEADER_WORDS], word = first_word(line);
	size_t count = 0;
	uint64_t time;

	if (*line == '\t' || text_after(line, "# "))
		return false;
	for (; !read_time(word.start, &time); word = word_at(end_of(word))) {
		if (!word.length || count == HEADER_WORDS)
			return false;
		words[count++] = word;
	}
	*header = (struct perf_header){ .time = time };
	read_thread(words, count, expects_ids, header);
	read_event(end_of(word), word_at(end_of(word)), header);
	return true;
}

struct perf_header perf_script_untimed_header(const char *line)
{
	struct word words[HEADER_WORDS], word = first_word(line);
	struct perf_header header = { 0 };
	const char *at = line;
	size_t count = 0;

	for (; word.length && count < HEADER_WORDS; word = word_at(at = end_of(word))) {
		struct word next = word_at(end_of(word));
		bool follows_field =
			count && (is_padded_ids(words[count - 1]) || is_cpu(words[count - 1]));

		/* A name is padded to one less than an address, and "dd" is hexadecimal. */
		if (is_period(word) || is_address(count ? word : word_at(line)))
			break;
		/* A name can have a colon too: "tmux: server". */
		if (is_event(word) && (follows_field || !next.length || is_address(next)))
			break;
		words[count++] = word;
	}
	read_thread(words, count, false, &header);
	read_event(at, word, &header);
	return header;
}

bool perf_script_is_chained(const char *line)
{
	struct word word = word_at(line);

	/* An editor may have made spaces of the tab. */
	return consists_of(word, HEX_DIGITS) &&
	       (*line == '\t' || (*line == ' ' && word.width > ADDRESS_WIDTH));
}

const char *perf_script_last_address(const char *text)
{
	const char *last = NULL;

	for (struct word word = word_at(text); word.length; word = word_at(end_of(word)))
		if (is_address(word) && word.width > word.length)
			last = word.start;
	return last;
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

/* Takes "+0x1f" from the end, and says whether it was there. */
static bool strip_offset(char *text)
{
	char *plus = strrchr(text, '+');
	const char *digits = plus ? text_after(plus, "+0x") : NULL;
	uint64_t offset;

	if (!digits || !text_read_hex(&digits, &offset) || *digits)
		return false;
	*plus = '\0';
	return true;
}

/* Fields such as insn and iregs follow "SYMBOL+0x1f (FILE)". Returns the place of the "(". */
static size_t strip_later_fields(char *text, size_t at)
{
	if (text[at])
		return at;

	char *offset = text_after(text, UNKNOWN " (") ? text : strstr(text, "+0x");
	char *file = offset ? strchr(offset, ' ') : NULL;
	char *end = file && file[1] == '(' ? strstr(file, ") ") : NULL;

	if (!end)
		return at;
	end[1] = '\0';
	return (size_t)(file + 1 - text);
}

/* Ends the symbol in `text`, and returns the file. `at` is the place of a "(", or the end. */
static const char *split_file(char *text, size_t at)
{
	char *file = text + at;

	if (!*file) {
		strip_offset(text);
		return "";
	}
	if (at)
		file[-1] = '\0';
	/* Without -F dso, the brackets are the symbol's own. */
	if (!strip_offset(text) && at && !strchr("/[", file[1]) && !strstr(file, ".so") &&
	    strcmp(file, "(inlined)") != 0 && strcmp(text, UNKNOWN) != 0) {
		file[-1] = ' ';
		return "";
	}
	*file++ = '\0';
	file[strlen(file) - 1] = '\0';
	strip_offset(file);
	return strcmp(file, "inlined") ? file : "";
}

bool perf_file_is_anonymous(const char *file)
{
	return text_starts_with_any(file, LIST("//anon", "[anon", "/memfd:", "/dev/zero"));
}

/* A perf map, a file of perf inject's, or memory that `jitprof resolve` may have named. */
static bool is_generated(const char *file)
{
	const char *name = text_basename(file);

	return (text_after(name, "perf-") && text_ends_with(name, ".map")) ||
	       text_after(name, "jitted-") || text_after(file, "[JIT]") || !strcmp(file, UNKNOWN) ||
	       perf_file_is_anonymous(file);
}

uint32_t perf_frame_add(struct profile *profile, const struct perf_frame *frame)
{
	AUTO_FREE char *symbol = alloc_string(frame->symbol);
	size_t file_at = strip_later_fields(symbol, (size_t)(frame->file - frame->symbol));
	const char *file = split_file(symbol, file_at);
	bool is_named = *symbol && strcmp(symbol, UNKNOWN) != 0;
	struct frame_source source = { .kind = FRAME_NATIVE,
				       .function = is_named ? symbol : UNKNOWN };
	AUTO_FREE char *place = NULL;

	if (frame->address >> 56 == 0xff || text_after(file, "[kernel."))
		source.kind = FRAME_KERNEL;
	else if (!is_generated(file))
		source.module = file;
	else if (is_named)
		source.kind = FRAME_JIT;
	if (!is_named && source.module && *file) {
		place = *file == '[' ? alloc_string(file)
				     : alloc_printf("[%s]", text_basename(file));
		source.function = place;
	}
	input_classify(&source);
	return profile_add_frame(profile, &source);
}
