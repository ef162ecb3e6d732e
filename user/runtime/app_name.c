#include "runtime/app_name.h"

#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "runtime/runtime.h"

#define SERVICE_VARIABLE "OTEL_SERVICE_NAME"
#define MOST_OPTIONS 1000
/* No pattern looks further into a word. */
#define MATCHED_LENGTH 100

static bool is_among(const char *const *patterns, const char *word)
{
	char start[MATCHED_LENGTH] = "";

	memcpy(start, word, strnlen(word, sizeof(start) - 1));
	return text_matches_any(start, patterns);
}

/* A process that has set its title has that, with blanks in it, in place of its program. */
static const struct command_syntax *find_syntax(const char *program)
{
	FOR_EACH_RUNTIME(runtime)
		if (strchr(program, ' ')
			    ? is_among(runtime->syntax.titles, program)
			    : is_among(runtime->syntax.programs, text_basename(program)))
			return &runtime->syntax;
	return NULL;
}

/* The first word that is no known option or its value; or NULL. */
static const char *skip_options(const struct command_syntax *syntax,
				const struct proc_strings *arguments)
{
	const char *word = arguments->data;

	for (size_t i = 0; word && i < MOST_OPTIONS; i++) {
		word = proc_strings_next(arguments, word);
		if (!word || is_among(syntax->without_app, word))
			return NULL;
		if (is_among(syntax->before_app, word))
			return proc_strings_next(arguments, word);
		if (syntax->joined && text_after(word, syntax->joined))
			return text_after(word, syntax->joined);
		if (is_among(syntax->with_value, word))
			word = proc_strings_next(arguments, word);
		else if (!is_among(syntax->alone, word))
			return word;
	}
	return NULL;
}

/* Not an unknown option, a file of more arguments, or a URL, which can hold a password. */
static bool is_app(const struct command_syntax *syntax, const char *word)
{
	const char *name = text_basename(word);

	return !strchr("-@", *word) && !strpbrk(word, ":?=") && name[strspn(name, ".")] &&
	       strlen(name) <= NAME_MAX && (!syntax->apps || is_among(syntax->apps, name));
}

char *app_name_find(const struct proc_strings *arguments, const struct proc_strings *environment,
		    const char *directory)
{
	const char *service = proc_strings_get(environment, SERVICE_VARIABLE);
	const struct command_syntax *syntax = arguments->size ? find_syntax(arguments->data) : NULL;

	if (service && *service)
		return alloc_printf("%.*s", NAME_MAX, service);
	if (!syntax)
		return NULL;

	AUTO_FREE char *folder = alloc_string(directory);
	struct command command = { arguments, environment, folder,
				   .is_title = strchr(arguments->data, ' ') };

	command.script = command.is_title ? NULL : skip_options(syntax, arguments);

	const char *word = syntax->find_app ? syntax->find_app(&command) : command.script;

	return word && is_app(syntax, word) ? alloc_string(text_basename(word)) : NULL;
}
