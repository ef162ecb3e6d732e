#include "profile/moved_functions.h"

#include "base/cleanup.h"
#include "base/text.h"

/* On which sides of a difference a function was sampled. */
enum side {
	IN_BASE = 1 << 0,
	IN_PROFILE = 1 << 1,
	IN_BOTH = IN_BASE | IN_PROFILE,
};

struct candidate {
	struct function_identity function;
	uint32_t name;
	unsigned side;
};

struct file {
	unsigned sides;
	uint32_t successor; /* one more than the file that it has moved to, or 0 */
	uint32_t last_kept_line;
};

/* The functions that differ in nothing but their lines. */
struct namesakes {
	uint32_t count;
	uint32_t in_base; /* the name of one of them, or 0 */
	uint32_t in_profile;
};

struct search {
	const struct profile *profile;
	uint32_t names;
	/* These three are by name. */
	uint8_t *sides;
	uint32_t *file_of;
	uint32_t *moves;
	struct file *files;
	struct intern unmoved; /* the directories of files on both sides, with last slashes */
};

static void find_sides(struct search *search)
{
	const struct profile *profile = search->profile;

	for (uint32_t id = 0; id < profile_stack_count(profile); id++) {
		struct stack stack = profile_stack(profile, id);

		for (size_t i = 0; i < stack.depth; i++)
			search->sides[profile_frame(profile, stack.frames[i])->function] |=
				(stack.base_samples ? IN_BASE : 0) |
				(stack.samples ? IN_PROFILE : 0);
	}
}

static void find_files(struct search *search)
{
	CLEANUP(intern_deinit) struct intern paths = { 0 };

	for (uint32_t name = 0; name < search->names; name++) {
		const char *path = profile_function(search->profile, name).start.path;
		uint32_t file = search->file_of[name] = intern_add_string(&paths, path);

		search->files[file].sides |= search->sides[name];
		if (search->files[file].sides == IN_BOTH)
			intern_add(&search->unmoved, path, (size_t)(text_basename(path) - path));
	}
}

static bool may_have_moved(const struct intern *unmoved, const char *path)
{
	for (const char *slash = path; (slash = strchr(slash, '/')); slash++)
		if (intern_find(unmoved, path, (size_t)(slash + 1 - path)) != INTERN_NONE)
			return false;
	return *path;
}

static int compare_all_but_paths(const struct function_identity *a,
				 const struct function_identity *b)
{
	if (a->start.line != b->start.line)
		return COMPARE(a->start.line, b->start.line);
	if (a->start.column != b->start.column)
		return COMPARE(a->start.column, b->start.column);
	return strcmp(a->name, b->name);
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	int order = compare_all_but_paths(&a->function, &b->function);

	return order ? order
		     : text_compare_backwards(a->function.start.path, b->function.start.path);
}

/* How many components end both the path of candidate `i` and that of the one before it. */
static size_t closeness(const struct candidate *all, size_t count, size_t i)
{
	if (!i || i >= count || compare_all_but_paths(&all[i - 1].function, &all[i].function))
		return 0;

	const char *a = all[i - 1].function.start.path, *b = all[i].function.start.path;
	size_t components = 1;

	for (const char *at = strchr(a, '\0') - text_common_ending(a, b); *at; at++)
		components += *at == '/';
	return components;
}

static void find_moved(struct search *search)
{
	AUTO_FREE struct candidate *all = alloc_zeroed(search->names, sizeof(*all));
	size_t count = 0;

	for (uint32_t name = 0; name < search->names; name++) {
		struct function_identity function = profile_function(search->profile, name);
		unsigned side = search->sides[name];

		if (side && side != IN_BOTH &&
		    may_have_moved(&search->unmoved, function.start.path))
			all[count++] = (struct candidate){ function, name, side };
	}
	/* Each candidate is then next to those whose paths end most like its own. */
	qsort(all, count, sizeof(*all), compare_candidates);
	for (size_t i = 1; i < count; i++) {
		const struct candidate *a = &all[i - 1], *b = &all[i];

		if (a->side != b->side &&
		    closeness(all, count, i) >
			    MAX(closeness(all, count, i - 1), closeness(all, count, i + 1)))
			search->moves[(a->side == IN_BASE ? a : b)->name] =
				(a->side == IN_BASE ? b : a)->name;
	}
}

static void note_kept(struct search *search, uint32_t base_name, uint32_t name)
{
	uint32_t before = search->file_of[base_name], now = search->file_of[name];
	struct file *file = &search->files[now];

	file->last_kept_line =
		MAX(file->last_kept_line, profile_function(search->profile, name).start.line);
	if (before != now)
		search->files[before].successor = now + 1;
}

/* The caller frees it. */
static char *name_without_line(const struct function_identity *function)
{
	char line[16];
	size_t length = (size_t)snprintf(line, sizeof(line), ":%u", function->start.line);
	const char *last = NULL;

	for (const char *at = function->name; (at = strstr(at, line)); at++)
		last = at;
	if (!last)
		return alloc_string(function->name);
	return alloc_printf("%.*s%s", (int)(last - function->name), function->name, last + length);
}

static void find_shifted(struct search *search)
{
	CLEANUP(intern_deinit) struct intern keys = { 0 };
	AUTO_FREE struct namesakes *by_key = alloc_zeroed(search->names, sizeof(*by_key));

	for (uint32_t name = 0; name < search->names; name++) {
		struct function_identity function = profile_function(search->profile, name);
		uint32_t side = search->sides[name], file = search->file_of[name];

		if (side == IN_BASE && search->files[file].successor)
			file = search->files[file].successor - 1;
		if (!side || side == IN_BOTH ||
		    function.start.line <= search->files[file].last_kept_line)
			continue;

		AUTO_FREE char *stem = name_without_line(&function);
		AUTO_FREE char *key = alloc_printf("%u %u %s", file, function.start.column, stem);
		struct namesakes *namesakes = &by_key[intern_add_string(&keys, key)];

		namesakes->count++;
		*(side == IN_BASE ? &namesakes->in_base : &namesakes->in_profile) = name;
	}
	for (uint32_t id = 0; id < intern_count(&keys); id++)
		if (by_key[id].count == 2 && by_key[id].in_base && by_key[id].in_profile)
			search->moves[by_key[id].in_base] = by_key[id].in_profile;
}

uint32_t *moved_functions_find(const struct profile *profile)
{
	uint32_t names = intern_count(&profile->names);
	uint32_t *moves = alloc_zeroed(names, sizeof(*moves));

	if (!profile->base_samples)
		return moves;

	AUTO_FREE uint8_t *sides = alloc_zeroed(names, sizeof(*sides));
	AUTO_FREE uint32_t *file_of = alloc_zeroed(names, sizeof(*file_of));
	AUTO_FREE struct file *files = alloc_zeroed(names, sizeof(*files));
	struct search search = { profile, names, sides, file_of, moves, files };

	find_sides(&search);
	find_files(&search);
	find_moved(&search);
	for (uint32_t name = 0; name < names; name++)
		if (moves[name] || sides[name] == IN_BOTH)
			note_kept(&search, name, moves[name] ? moves[name] : name);
	find_shifted(&search);
	intern_deinit(&search.unmoved);
	return moves;
}
