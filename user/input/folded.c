/* Reads "root;...;leaf COUNT". */
#include <ctype.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "input/input.h"

static bool strip_suffix(char *name, const char *suffix)
{
	if (!text_ends_with(name, suffix))
		return false;
	name[strlen(name) - strlen(suffix)] = '\0';
	return true;
}

static uint32_t read_frame(struct profile *profile, char *name)
{
	struct frame_source frame = { FRAME_NATIVE, name };

	if (strip_suffix(name, "_[j]"))
		frame.kind = FRAME_JIT;
	else if (strip_suffix(name, "_[k]"))
		frame.kind = FRAME_KERNEL;
	input_classify(&frame);
	return profile_add_frame(profile, &frame);
}

const char *folded_read_line(const struct input *input, char *line)
{
	char *end = strchr(line, '\0');
	size_t depth = 1;

	while (end > line && isblank((unsigned char)end[-1]))
		*--end = '\0';
	while (end > line && isdigit((unsigned char)end[-1]))
		end--;

	uint64_t samples = strtoull(end, NULL, 10);

	if (!*end || end == line || !isblank((unsigned char)end[-1]))
		return "it does not end with a space and a whole number of samples";
	while (end > line && isblank((unsigned char)end[-1]))
		*--end = '\0';
	line += strspn(line, " \t");
	for (const char *at = line; (at = strchr(at, ';')); at++)
		depth++;
	if (depth > INPUT_DEPTH_MAX)
		return "it has more than the limit of 65536 frames";

	AUTO_FREE uint32_t *frames = alloc_zeroed(depth, sizeof(*frames));

	for (size_t i = 0; i < depth; i++)
		frames[i] = read_frame(input->profile, strsep(&line, ";"));
	return input_add_stack(input, frames, depth, samples) ? NULL : "its count is too large";
}
