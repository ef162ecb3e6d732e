#include "runtime/launch_mention.h"

#include <elf.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/macros.h"
#include "base/text.h"
#include "runtime/runtime.h"

#define MOST_ARGUMENTS 32
#define LONGEST_SCRIPT (32 * KIB)
#define BETWEEN_WORDS " \t\r\"'`;|&(){}<>=!"

struct search {
	const struct launch_plan *plan;
	char *found;
	bool is_by_path;
};

/* Gives an empty text unless the file is a regular one. The caller frees it. */
static char *read_start(const char *path, size_t size)
{
	AUTO_FREE char *real = path ? realpath(path, NULL) : NULL;
	struct error ignored;
	AUTO_CLOSE int fd = real ? file_open_regular(real, &ignored) : -1;
	char *text = alloc_bytes(size + 1);

	text[file_read_some(fd, 0, text, size)] = '\0';
	return text;
}

char *launch_mention_resolve(const struct launch_plan *plan, const char *word)
{
	if (runtime_detect_file(word) != runtime_as_set(plan->current))
		return NULL;

	AUTO_FREE char *path = launch_search_path(plan, word);
	AUTO_FREE char *real = path ? realpath(path, NULL) : NULL;
	AUTO_FREE char *magic = read_start(real, SELFMAG);

	/* A script, or a link to some other program, only stands in for one. */
	if (!real || strcmp(magic, ELFMAG) != 0 || access(real, X_OK) ||
	    runtime_detect_file(real) != runtime_as_set(plan->current))
		return NULL;
	return alloc_string(real);
}

static void search_line(struct search *search, char *line)
{
	for (char *word; !search->is_by_path && (word = strtok_r(line, BETWEEN_WORDS, &line));) {
		bool is_by_path = strchr(word, '/');
		char *program = is_by_path || !search->found
					? launch_mention_resolve(search->plan, word)
					: NULL;

		if (!program)
			continue;
		free(search->found);
		search->found = program;
		search->is_by_path = is_by_path;
	}
}

static void search_text(struct search *search, const char *text)
{
	AUTO_FREE char *copy = alloc_string(text);

	for (char *line, *rest = copy; (line = strtok_r(rest, "\n", &rest));)
		if (line[strspn(line, " \t")] != '#' || text_after(line, "#!"))
			search_line(search, line);
}

static bool names_shell(const char *text)
{
	static const char *const shells[] = { "sh", "bash", "dash", "ash", "ksh", "zsh" };
	AUTO_FREE char *copy = alloc_string(text);

	for (char *word, *rest = copy; (word = strtok_r(rest, BETWEEN_WORDS, &rest));)
		for (size_t i = 0; i < ARRAY_SIZE(shells); i++)
			if (!strcmp(text_basename(word), shells[i]))
				return true;
	return false;
}

/* Of a script in another language, only the first line says what is run. */
static void search_script(struct search *search, const char *path, bool follows_shell)
{
	AUTO_FREE char *text = read_start(path, LONGEST_SCRIPT);
	AUTO_FREE char *first = alloc_printf("%.*s", (int)strcspn(text, "\n"), text);

	if (text_after(first, "#!"))
		search_text(search, names_shell(first) ? text : first);
	else if (follows_shell)
		search_text(search, text);
}

char *launch_mention_find(const struct launch_plan *plan)
{
	struct search search = { .plan = plan };
	bool follows_shell = false;

	for (size_t i = 0; i < MOST_ARGUMENTS && plan->arguments.items[i]; i++) {
		const char *argument = plan->arguments.items[i];
		AUTO_FREE char *path =
			follows_shell ? alloc_string(argument) : launch_search_path(plan, argument);

		if (i)
			search_text(&search, argument);
		search_script(&search, path, follows_shell);
		if (*argument != '-')
			follows_shell = names_shell(argument);
	}
	return search.found;
}
