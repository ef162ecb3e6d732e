#include "profile/shifted_functions.h"

#include "base/cleanup.h"

struct file {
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
	struct intern paths;
	ARRAY(struct file) files; /* by path */
	struct intern keys;
	ARRAY(struct namesakes) namesakes; /* by key */
};

static uint32_t file_of(struct search *search, uint32_t name)
{
	return intern_add_string(&search->paths,
				 profile_function(search->profile, name).start.path);
}

static void note_kept(struct search *search, uint32_t base_name, uint32_t name)
{
	uint32_t before = file_of(search, base_name), now = file_of(search, name);
	struct file *file = array_at(&search->files, now);

	file->last_kept_line =
		MAX(file->last_kept_line, profile_function(search->profile, name).start.line);
	if (before != now)
		array_at(&search->files, before)->successor = now + 1;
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

static void add_candidate(struct search *search, uint32_t name, enum side side)
{
	struct function_identity function = profile_function(search->profile, name);
	uint32_t file = file_of(search, name);
	uint32_t successor = array_at(&search->files, file)->successor;

	if (side == IN_BASE && successor)
		file = successor - 1;
	if (function.start.line <= array_at(&search->files, file)->last_kept_line)
		return;

	AUTO_FREE char *stem = name_without_line(&function);
	AUTO_FREE char *key = alloc_printf("%u %u %s", file, function.start.column, stem);
	uint32_t id = intern_add_string(&search->keys, key);
	struct namesakes *namesakes = array_at(&search->namesakes, id);

	namesakes->count++;
	*(side == IN_BASE ? &namesakes->in_base : &namesakes->in_profile) = name;
}

void shifted_functions_find(const struct profile *profile, const uint8_t *sides, uint32_t *moves)
{
	struct search search = { .profile = profile };
	uint32_t names = intern_count(&profile->names);

	for (uint32_t name = 0; name < names; name++)
		if (moves[name] || sides[name] == IN_BOTH)
			note_kept(&search, name, moves[name] ? moves[name] : name);
	for (uint32_t name = 0; name < names; name++)
		if (sides[name] == IN_BASE || sides[name] == IN_PROFILE)
			add_candidate(&search, name, sides[name]);
	for (size_t i = 0; i < search.namesakes.count; i++) {
		const struct namesakes *namesakes = &search.namesakes.items[i];

		if (namesakes->count == 2 && namesakes->in_base && namesakes->in_profile)
			moves[namesakes->in_base] = namesakes->in_profile;
	}
	intern_deinit(&search.paths);
	array_free(&search.files);
	intern_deinit(&search.keys);
	array_free(&search.namesakes);
}
