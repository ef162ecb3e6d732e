/* Which application a server or a launcher runs. Its title can hold addresses, and is not read. */
#include "base/text.h"
#include "runtimes/ruby/runtime.h"

/* It runs the application that is in its working directory. */
static bool is_server(const char *script)
{
	return text_is_any(text_basename(script), LIST("falcon", "pitchfork", "puma", "rackup",
						       "rails", "sidekiq", "thin", "unicorn"));
}

/* It comes last. An option's value may be a host's name, and have the same ending. */
static const char *find_rackup_file(const struct proc_strings *arguments, const char *server)
{
	const char *before = NULL, *last = server;

	for (const char *next; (next = proc_strings_next(arguments, last)); last = next)
		before = last;
	return before && *before != '-' && text_ends_with(last, ".ru") ? last : NULL;
}

/* Capistrano runs each release of an application in a folder of its own. */
static const char *find_folder(char *directory)
{
	char *releases = strstr(directory, "/releases/");

	if (releases)
		*releases = '\0';
	return directory;
}

const char *ruby_find_app(struct command *command)
{
	const struct proc_strings *arguments = command->arguments;
	const char *script = command->script;
	const char *verb = script ? proc_strings_next(arguments, script) : NULL;

	if (command->is_title)
		return find_folder(command->directory);
	if (verb && text_matches_any(text_basename(script), LIST("bundle", "bundle[0-9r]*")) &&
	    !strcmp(verb, "exec"))
		script = proc_strings_next(arguments, verb);
	if (!script || !is_server(script))
		return script;
	return find_rackup_file(arguments, script) ?: find_folder(command->directory);
}
