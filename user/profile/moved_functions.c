#include "profile/moved_functions.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "profile/shifted_functions.h"

struct candidate {
	struct function_identity function;
	uint32_t name;
	unsigned side;
};

/* For each name, the sides on which it is a sampled function. The caller frees them. */
static uint8_t *find_sides(const struct profile *profile)
{
	uint8_t *sides = alloc_zeroed(intern_count(&profile->names), 1);

	for (uint32_t id = 0; id < profile_stack_count(profile); id++) {
		struct stack stack = profile_stack(profile, id);

		for (size_t i = 0; i < stack.depth; i++)
			sides[profile_frame(profile, stack.frames[i])->function] |=
				(stack.base_samples ? IN_BASE : 0) |
				(stack.samples ? IN_PROFILE : 0);
	}
	return sides;
}

/* The directories, each with its last slash, of the files that both sides have. */
static struct intern find_unmoved(const struct profile *profile, const uint8_t *sides)
{
	CLEANUP(intern_deinit) struct intern files = { 0 };
	ARRAY(uint8_t) file_sides = { 0 };
	struct intern directories = { 0 };

	for (uint32_t name = 0; name < intern_count(&profile->names); name++) {
		const char *path = profile_function(profile, name).start.path;
		uint8_t *seen = array_at(&file_sides, intern_add_string(&files, path));

		*seen |= sides[name];
		if (*seen == IN_BOTH)
			intern_add(&directories, path, (size_t)(text_basename(path) - path));
	}
	array_free(&file_sides);
	return directories;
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

uint32_t *moved_functions_find(const struct profile *profile)
{
	uint32_t names = intern_count(&profile->names),
		 *moves = alloc_zeroed(names, sizeof(*moves));

	if (!profile->base_samples)
		return moves;

	AUTO_FREE uint8_t *sides = find_sides(profile);
	AUTO_FREE struct candidate *all = alloc_zeroed(names, sizeof(*all));
	CLEANUP(intern_deinit) struct intern unmoved = find_unmoved(profile, sides);
	size_t count = 0;

	for (uint32_t name = 0; name < names; name++) {
		struct function_identity function = profile_function(profile, name);

		if (sides[name] && sides[name] != IN_BOTH &&
		    may_have_moved(&unmoved, function.start.path))
			all[count++] = (struct candidate){ .function = function,
							   .name = name,
							   .side = sides[name] };
	}
	/* Each candidate is then next to those whose paths end most like its own. */
	qsort(all, count, sizeof(*all), compare_candidates);
	for (size_t i = 1; i < count; i++) {
		const struct candidate *a = &all[i - 1], *b = &all[i];

		if (a->side != b->side &&
		    closeness(all, count, i) >
			    MAX(closeness(all, count, i - 1), closeness(all, count, i + 1)))
			moves[(a->side == IN_BASE ? a : b)->name] =
				(a->side == IN_BASE ? b : a)->name;
	}
	shifted_functions_find(profile, sides, moves);
	return moves;
}
