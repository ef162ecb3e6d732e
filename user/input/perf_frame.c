#include "input/perf_frame.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "input/input.h"

#define UNKNOWN "[unknown]"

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

/* A perf map, a file of perf inject's, or memory that `jitprof resolve` may have named. */
static bool is_generated(const char *file)
{
	const char *name = text_basename(file);

	return (text_after(name, "perf-") && text_ends_with(name, ".map")) ||
	       text_after(name, "jitted-") || text_after(file, "[JIT]") || !strcmp(file, UNKNOWN) ||
	       text_after(file, "//anon") || text_after(file, "[anon") ||
	       text_after(file, "/memfd:") || text_after(file, "/dev/zero");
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
