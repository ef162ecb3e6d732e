#include "profile/shown_names.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "profile/moved_functions.h"

/* A located function, with its name taken apart: "HEAD PATH_END[:LINE]TAIL". */
struct entry {
	struct function_identity function;
	uint32_t name;
	size_t head_length;
	size_t path_length; /* how much of the path's end is in the name */
	bool has_line;
	const char *tail;
	uint32_t stem;	   /* the same for entries that differ only in their paths and positions */
	uint32_t spelling; /* the same for entries with one name */
};

/* Fails unless the name, up to `tail`, ends with a space, the path's end and perhaps the line. */
static bool find_path_before(struct entry *entry, const char *tail)
{
	const char *name = entry->function.name, *path = entry->function.start.path;
	AUTO_FREE char *text = alloc_printf("%.*s", (int)(tail - name), name);
	char line[16];

	snprintf(line, sizeof(line), ":%u", entry->function.start.line);

	bool has_line = entry->function.start.line && text_ends_with(text, line);
	size_t end = strlen(text) - (has_line ? strlen(line) : 0), whole = strlen(path);

	text[end] = '\0';
	for (size_t length = text_common_ending(text, path) + 1; length-- > 0;) {
		if (length < end && text[end - length - 1] == ' ' &&
		    (length == whole || path[whole - length - 1] == '/')) {
			entry->head_length = end - length - 1;
			entry->path_length = length;
			entry->has_line = has_line;
			entry->tail = tail;
			return true;
		}
	}
	return false;
}

/* The tail is a tier, as in " [turbofan]". A name with no path in it is all head. */
static struct entry take_apart(const struct profile *profile, uint32_t name)
{
	struct function_identity function = profile_function(profile, name);
	const char *end = strchr(function.name, '\0'), *tier = strrchr(function.name, '[');
	struct entry entry = {
		.function = function,
		.name = name,
		.head_length = (size_t)(end - function.name),
		.tail = end,
	};

	if (!find_path_before(&entry, end) && tier && tier > function.name)
		find_path_before(&entry, tier - 1);
	return entry;
}

static uint32_t add_stem(struct intern *stems, const struct entry *entry)
{
	AUTO_FREE char *stem =
		alloc_printf("%.*s\n%u\n%s", (int)entry->head_length, entry->function.name,
			     entry->has_line ? entry->function.start.line : 0, entry->tail);

	return intern_add_string(stems, stem);
}

static int compare_files(const struct entry *a, const struct entry *b)
{
	if (a->stem != b->stem)
		return COMPARE(a->stem, b->stem);
	return text_compare_backwards(a->function.start.path, b->function.start.path);
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	int order = compare_files(a, b);

	return order ? order : COMPARE(a->function.start.line, b->function.start.line);
}

/* How many bytes of its path's end tell `entry` from `other`. */
static size_t telling_length(const struct entry *entry, const struct entry *other)
{
	if (entry->stem != other->stem)
		return 0;
	return text_common_ending(entry->function.start.path, other->function.start.path) + 1;
}

/* `file` is the `count` entries of one stem and path, in order of line. */
static char *lengthen(const struct entry *file, size_t count, size_t i, size_t path_length)
{
	const struct entry *entry = &file[i];
	struct source_position start = entry->function.start;
	size_t whole = strlen(start.path),
	       from = whole - MIN(MAX(path_length, MAX(entry->path_length, 1)), whole);
	bool shares_line = (i > 0 && file[i - 1].function.start.line == start.line) ||
			   (i + 1 < count && file[i + 1].function.start.line == start.line);
	char position[32] = "";

	while (from && (start.path[from - 1] != '/' || start.path[from] == '/'))
		from--;
	if (shares_line && start.column)
		snprintf(position, sizeof(position), ":%u:%u", start.line, start.column);
	else if (entry->has_line || (count > 1 && start.line))
		snprintf(position, sizeof(position), ":%u", start.line);
	return alloc_printf("%.*s %s%s%s", (int)entry->head_length, entry->function.name,
			    start.path + from, position, entry->tail);
}

/* Sorted, a file's entries are together, between the paths that end most like theirs. */
static void lengthen_shared(struct shown_names *names, struct entry *entries, size_t count)
{
	AUTO_FREE uint32_t *bearers = alloc_zeroed(count, sizeof(*bearers));

	for (size_t i = 0; i < count; i++)
		bearers[entries[i].spelling]++;
	qsort(entries, count, sizeof(*entries), compare_entries);
	for (size_t first = 0, end = 0; first < count; first = end) {
		const struct entry *file = &entries[first];

		while (end < count && !compare_files(file, &entries[end]))
			end++;

		size_t before = first ? telling_length(file, file - 1) : 0;
		size_t after = end < count ? telling_length(file, &entries[end]) : 0;

		for (size_t i = 0; i < end - first; i++)
			if (bearers[file[i].spelling] > 1)
				names->longer[file[i].name] =
					lengthen(file, end - first, i, MAX(before, after));
	}
}

void shown_names_init(struct shown_names *names, const struct profile *profile)
{
	AUTO_FREE bool *is_seen = alloc_zeroed(intern_count(&profile->names), sizeof(bool));
	CLEANUP(intern_deinit) struct intern stems = { 0 };
	CLEANUP(intern_deinit) struct intern spellings = { 0 };
	ARRAY(struct entry) entries = { 0 };

	*names = (struct shown_names){
		.profile = profile,
		.count = intern_count(&profile->names),
		.moves = moved_functions_find(profile),
		.longer = alloc_zeroed(intern_count(&profile->names), sizeof(char *)),
	};
	for (uint32_t id = 0; id < intern_count(&profile->frames); id++) {
		uint32_t name = profile_frame(profile, id)->function;
		struct function_identity function = profile_function(profile, name);

		if (is_seen[name] || names->moves[name] || !function_is_located(&function))
			continue;
		is_seen[name] = true;

		struct entry entry = take_apart(profile, name);

		entry.stem = add_stem(&stems, &entry);
		entry.spelling = intern_add_string(&spellings, function.name);
		*array_add(&entries) = entry;
	}
	if (intern_count(&spellings) < entries.count)
		lengthen_shared(names, entries.items, entries.count);
	array_free(&entries);
}

void shown_names_deinit(struct shown_names *names)
{
	for (uint32_t name = 0; name < names->count; name++)
		free(names->longer[name]);
	free(names->longer);
	free(names->moves);
}
